// Runs a correct Cluster with no seed, and then one with the mistake that its argument names.
#include <atomic>
#include <string_view>
#include <thread>

#include <belfry/cluster.hpp>

namespace {

std::thread straggler;
std::atomic<bool> ended;

void outlive_job() {
  while (!ended) std::this_thread::sleep_for(std::chrono::milliseconds{1});
}

}  // namespace

int main(int /*argc*/, char** argv) {
  for (const std::string_view mistake : {"none", static_cast<const char*>(argv[1])}) {
    belfry::Cluster(3).run([&](belfry::Runtime& runtime) {
      auto* words = runtime.allocate<long>(3);
      const belfry::Context context = runtime.context();
      context.p(words + (mistake == "race" ? 0 : runtime.my_pe()), runtime.my_pe() + 1L, 0);
      if (mistake == "hang") context.wait_until(words, belfry::Cmp::eq, 9L);
      context.barrier();
      if (mistake == "straggler" && runtime.my_pe() == 0) straggler = std::thread(outlive_job);
    });
  }
  ended = true;
  if (straggler.joinable()) straggler.join();
}
