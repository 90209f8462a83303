// Allocating and freeing a GPU buffer: from the recycling allocator, and from the GPU runtime.
#include <hip/hip_runtime.h>

#include <belfry/device_buffer.hpp>

#include "tests/bench/gpu.hpp"
#include "tests/bench/suites.hpp"

namespace belfry::bench {
namespace {

using Word = std::uint64_t;

__global__ void number_words(Word* words, std::size_t count) {
  for (std::size_t i = threadIdx.x; i < count; i += blockDim.x) words[i] = count + i;
}

void require_usable(Word* words, std::size_t count) {
  number_words<<<1, 256>>>(words, count);
  std::vector<Word> values(count);
  check(hipMemcpy(values.data(), words, count * sizeof(Word), hipMemcpyDefault));
  for (std::size_t i = 0; i < count; ++i) {
    require(values[i] == count + i, "a recycled buffer does not hold what a kernel wrote");
  }
}

template <class Cycle>
double microseconds_of(const Report& report, unsigned rounds, Cycle cycle) {
  const auto repeat = [&] {
    for (unsigned i = 0; i < rounds; ++i) cycle();
  };
  return 1e6 * median_of(report, [&] { return seconds_of(repeat); }) / rounds;
}

void measure(Report& report, std::size_t bytes) {
  const std::size_t count = bytes / sizeof(Word);
  // The pool's block is there for both, so that the runtime need not map and unmap a whole arena
  // for each small buffer.
  MemoryPool pool(hal::gpu_blocks());
  const auto take = [&] { return DeviceBuffer<Word>(count, Allocator<Word>(pool)); };
  take();
  const double fresh = microseconds_of(report, report.rounds(200), [&] {
    void* memory = nullptr;
    check(hipMalloc(&memory, bytes));
    check(hipFree(memory));
  });
  const double recycled = microseconds_of(report, report.rounds(100'000), take);
  require_usable(take().data(), count);
  const PoolStats stats = pool.stats();
  require(stats.misses == 1 && stats.blocks_in_use == 0, "the pool did not recycle its buffer");

  report.add({"fresh buffer", fresh, "us", {{"bytes", bytes}}});
  report.add({"recycled buffer", recycled, "us", {{"bytes", bytes}, {"gain", fresh / recycled}}});
}

}  // namespace

void measure_recycling(Report& report) {
  report.begin("recycling", gpu_name() + ", one allocation and its free");
  for (const std::size_t bytes : {4 << 10, 1 << 20, 16 << 20}) measure(report, bytes);
}

}  // namespace belfry::bench
