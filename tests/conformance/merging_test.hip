// Puts of one value by neighbouring lanes, which may share a WQE.
#include <algorithm>

#include "tests/conformance/harness.hpp"

namespace belfry::test::merging_test {
namespace {

constexpr unsigned threads = 72;
constexpr unsigned rounds = 24;
constexpr unsigned row = 2 * threads;

struct Put {
  bool made;
  int step;  ///< From the sender's PE to the target.
  unsigned index;
};

/// Each round breaks the lanes into runs of other lengths, in one of four ways.
BELFRY_HD Put put_of(unsigned round, unsigned thread) {
  const unsigned length = 1 + round * round / 8;
  const unsigned run = thread / length;
  const unsigned way = round % 4;
  return {way != 0 || thread % (length + 1) != 0, way == 1 ? 1 + static_cast<int>(run % 2) : 1,
          round * row + (way == 2   ? thread + run
                         : way == 3 ? thread ^ (length & 6)
                                    : thread)};
}

template <class T>
__global__ void put_runs(Context context, T* values) {
  for (unsigned round = 0; round < rounds; ++round) {
    const Put put = put_of(round, threadIdx.x);
    const int pe = (context.my_pe() + put.step) % context.n_pes();
    if (put.made) context.p(values + put.index, static_cast<T>(pattern(pe, put.index) | 1), pe);
  }
}

template <class T>
void check_runs(Runtime& runtime) {
  // One round's lanes straddle a border between two of the heap's chunks.
  constexpr std::size_t chunk = std::size_t{2} << 20;
  constexpr std::size_t count = std::size_t{rounds} * row;
  const Array<T> memory(runtime, (chunk + 2 * count * sizeof(T)) / sizeof(T));
  const std::byte* heap = runtime.default_context().host->side->heap.base;
  const auto start =
      static_cast<std::size_t>(reinterpret_cast<std::byte*>(memory.get() + count) - heap);
  const std::size_t to_boundary = (-start % chunk) / sizeof(T);
  T* values = memory.get() + count + to_boundary - (rounds - 2) * row - 20;
  run_kernel(runtime, put_runs<T>, {1, threads}, runtime.context(), values);
  runtime.context().barrier();

  std::vector<T> expected(count);
  for (unsigned round = 0; round < rounds; ++round) {
    for (unsigned thread = 0; thread < threads; ++thread) {
      const Put put = put_of(round, thread);
      if (put.made) expected[put.index] = static_cast<T>(pattern(runtime.my_pe(), put.index) | 1);
    }
  }
  CHECK(std::equal(expected.begin(), expected.end(), values));
}

TEST_CASE("runs of neighbouring values of each width arrive, however gaps and targets cut them") {
  for_each_job({}, [](Runtime& runtime) {
    check_runs<std::uint8_t>(runtime);
    check_runs<std::uint16_t>(runtime);
    check_runs<std::uint32_t>(runtime);
    check_runs<std::uint64_t>(runtime);
  });
}

}  // namespace
}  // namespace belfry::test::merging_test
