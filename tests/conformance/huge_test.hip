// Lengths that overflow 31 and 32 bits, moved for real.
#include <algorithm>
#include <fstream>
#include <string>

#include "tests/conformance/callers.hpp"
#include "tests/support/skip.hpp"

namespace belfry::test::huge_test {
namespace {

constexpr std::size_t gib = std::size_t{1} << 30;

std::size_t available_memory() {
  std::ifstream info("/proc/meminfo");
  std::string word;
  while (info >> word && word != "MemAvailable:") continue;
  std::size_t kib = 0;
  info >> kib;
  // A container without a limit has no such file, or has the word "max" in it.
  std::size_t limit = 0;
  const bool limited = static_cast<bool>(std::ifstream("/sys/fs/cgroup/memory.max") >> limit);
  return limited ? std::min(limit, kib << 10) : kib << 10;
}

/// Only these bytes of the source are written, so the rest of it costs no memory. They are a prime
/// number apart, so a piece that lands in the wrong place misses them.
template <class Visit>
void for_each_sample(std::size_t bytes, Visit visit) {
  const auto sample = [&](std::size_t at) {
    visit(at, static_cast<char>(pattern(0, bytes + at) | 1));
  };
  for (std::size_t at = 0; at < bytes; at += 1'000'003) sample(at);
  sample(bytes - 1);
}

struct PutWithSignal {
  char* buffer;
  std::size_t bytes;
  std::uint64_t* signal;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict*) const {
    context.put_signal(buffer + 1, buffer, bytes, signal, bytes, SignalOp::set, 1);
    context.quiet();
  }
};

TEST_CASE("2 GiB from the host and 4 GiB plus one from a kernel arrive before their signals") {
  if (available_memory() < 6 * gib) {
    skip("it needs 6 GiB of free memory");
    return;
  }
  const Job job{.heap_size = 4 * gib + (1 << 20)};
  for_each_cluster({job}, [](Runtime& runtime, Cluster& cluster, const Job&) {
    auto* signal = runtime.allocate<std::uint64_t>(1);
    auto* buffer = runtime.allocate<char>(4 * gib + 3);
    REQUIRE(buffer != nullptr);
    for (const std::size_t bytes : {2 * gib, 4 * gib + 1}) {
      if (runtime.my_pe() == 0) {
        for_each_sample(bytes, [&](std::size_t at, char value) { buffer[at] = value; });
        buffer[bytes] = 1;
        const std::uint64_t before = cluster.marks(0).bytes;
        run_as(runtime, bytes == 2 * gib ? Caller::host : Caller::thread,
               PutWithSignal{buffer, bytes, signal});
        CHECK(cluster.marks(0).bytes - before == bytes + sizeof *signal);
      } else {
        runtime.context().wait_until(signal, Cmp::eq, bytes);
        std::size_t wrong = 0;
        for_each_sample(bytes,
                        [&](std::size_t at, char value) { wrong += buffer[at + 1] != value; });
        CHECK(wrong == 0);
        CHECK(buffer[0] == 0);
        CHECK(buffer[bytes + 1] == 0);
      }
      runtime.context().barrier();
    }
  });
}

}  // namespace
}  // namespace belfry::test::huge_test
