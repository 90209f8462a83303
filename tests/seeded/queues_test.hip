// Belfry's own queue code under many seeds. tests/mutants/ shows that this catches planted bugs,
// and compiles it anew for each, so it must stay one small file.
#include <doctest/doctest.h>
#include <hip/hip_runtime.h>

#include <belfry/testing.hpp>

namespace belfry::test {
namespace {

constexpr unsigned blocks = 6;
constexpr unsigned threads = 3;
constexpr unsigned lanes = blocks * threads;
constexpr unsigned rounds = 2;
/// As inline data, it takes a second slot.
constexpr unsigned words = 6;

struct Box {
  std::uint64_t data[words];
  std::uint64_t signal;
  std::uint64_t value;
  std::uint64_t added;
  std::uint64_t flag;
};

struct Shared {
  Box boxes[rounds][lanes];
  std::uint64_t row[rounds * lanes];
  std::uint32_t narrow_count;
  std::uint64_t wide_count;
  std::uint64_t ticket_sums[lanes];
  bool wrong;
};

__global__ void kernel(Context context, Shared* shared) {
  const int peer = 1 - context.my_pe();
  const unsigned lane = blockIdx.x * threads + threadIdx.x;
  for (auto& boxes : shared->boxes) {
    Box& box = boxes[lane];
    const std::uint64_t data[words]{1, 2, 3, 4, 5, lane};
    context.put_signal(box.data, data, words, &box.signal, 1, SignalOp::set, peer);
    context.wait_until(&box.signal, Cmp::eq, 1);
    if (box.data[0] != 1 || box.data[words - 1] != lane) shared->wrong = true;

    context.p(&box.value, 7, peer);
    std::uint64_t* in_row = shared->row + (&boxes - shared->boxes) * lanes + lane;
    context.p(in_row, lane + 1, peer);
    context.atomic_add(&box.added, 8, peer);
    context.fence();
    context.p(&box.flag, 1, peer);
    context.wait_until(&box.flag, Cmp::eq, 1);
    if (box.value != 7 || box.added != 8 || *in_row != lane + 1) shared->wrong = true;

    shared->ticket_sums[lane] += context.atomic_fetch_add(&shared->narrow_count, 1, peer) +
                                 context.atomic_fetch_add(&shared->wide_count, 1, peer);
  }
}

bool run(Runtime& runtime) {
  auto* shared = runtime.allocate<Shared>(1);
  kernel<<<blocks, threads>>>(runtime.context(), shared);
  if (hipDeviceSynchronize() != hipSuccess) return false;
  std::uint64_t sum = 0;
  for (const std::uint64_t each : shared->ticket_sums) sum += each;
  // Each of the two counters gave out every ticket once.
  constexpr std::uint64_t tickets = std::uint64_t{rounds} * lanes;
  return !shared->wrong && sum == tickets * (tickets - 1);
}

}  // namespace

TEST_CASE("waves that contend for one small queue keep every promise, whatever the seed") {
  for (const bool queue_order : {false, true}) {
    for (const std::uint32_t depth : {2, 8, 64}) {
      Settings settings;
      settings.contexts = settings.host_contexts = settings.teams = 0;
      settings.queue_depth = depth;
      settings.queue_order = queue_order;
      settings.transport = queue_order ? Transport::dc : Transport::rc;
      settings.faults = depth == 8 ? "wrap,delay:20us" : "wrap";
      settings.timeout = std::chrono::seconds{60};
      REQUIRE(search_seeds(2, 20, run, settings));
    }
  }
}

}  // namespace belfry::test
