// What a large job costs when its PEs share one process: start-up, a ring exchange, a barrier, a
// sum and the end.
#include <hip/hip_runtime.h>
#include <sys/resource.h>

#include <belfry/belfry.hpp>
#include <belfry/cluster.hpp>

#include "tests/bench/suites.hpp"

namespace belfry::bench {
namespace {

struct Words {
  std::uint64_t received;
  std::uint64_t sum;
};

BELFRY_HD void exchange_and_sum(Context context, Words* words) {
  context.p(&words->received, context.my_pe() + 1, (context.my_pe() + 1) % context.n_pes());
  context.barrier();
  reduce(context, Team::world(), &words->sum, &words->received, 1, op::Sum{});
}

__global__ void in_kernel(Context context, Words* words) { exchange_and_sum(context, words); }

void run_job(int pes, bool by_kernels) {
  Settings settings;
  settings.transport = Transport::dc;
  Cluster(pes, settings).run([&](Runtime& runtime) {
    auto* words = runtime.allocate<Words>(1);
    if (by_kernels) {
      in_kernel<<<1, 1>>>(runtime.context(), words);
      require(hipDeviceSynchronize() == hipSuccess, "a kernel failed");
    } else {
      exchange_and_sum(runtime.context(), words);
    }
    const std::uint64_t size = pes;
    require(words->received == (runtime.my_pe() + size - 1) % size + 1, "a put has the wrong data");
    require(words->sum == size * (size + 1) / 2, "the sum is wrong");
  });
}

double peak_mebibytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-union-access): glibc declares it in one.
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

}  // namespace

void measure_scale(Report& report) {
  if (!hal::gpu_calls().emulated) {
    report.begin("scale", "left out, since its PEs cannot all share one real GPU");
    return;
  }
  report.begin("scale", "CPU executor, in process, simulated NIC, DC, start-up and audit included");
  const int few = report.is_quick() ? 3 : 100;
  const int many = report.is_quick() ? 20 : 1024;
  for (const bool by_kernels : {false, true}) {
    const std::string name = by_kernels ? "job of kernels" : "job of host threads";
    const auto measure = [&](int pes) {
      const double seconds =
          median_of(report, [&] { return seconds_of([&] { run_job(pes, by_kernels); }); });
      report.add({name, seconds, "s", {{"PEs", pes}}});
      return seconds;
    };
    const double small = measure(few);
    report.add({name + ", large to small", measure(many) / small, "x"});
  }
  report.add({"peak memory of this process", peak_mebibytes(), "MiB", {{"PEs", many}}});
}

}  // namespace belfry::bench
