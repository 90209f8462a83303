// A heap in GPU memory, which host code never follows a pointer into. Under a launcher these
// cases take the heap that the job has.
#include <vector>

#include "tests/conformance/callers.hpp"
#include "tests/conformance/launched.hpp"
#include "tests/conformance/observers.hpp"

namespace belfry::test::gpu_heap_test {
namespace {

using Word = std::uint64_t;
constexpr std::size_t count = 700;

void on_gpu_heaps(const std::function<void(Runtime&)>& body) {
  if (launched_rank()) {
    for_each_job({}, body);
    return;
  }
  std::vector<Job> jobs{{.pes = 1},
                        {.pes = 2, .fabric = Fabric::dc_compact, .wave = 32, .packets_only = true},
                        {.pes = 2, .pes_per_node = 2},
                        {.pes = 3, .fabric = Fabric::dc_full, .pes_per_node = 2}};
  for (Job& job : jobs) job.heap_memory = HeapMemory::gpu;
  for_each_cluster(jobs, [&](Runtime& runtime, Cluster&, const Job&) { body(runtime); });
}

template <class T>
T* zeroed(Runtime& runtime, std::size_t objects = 1) {
  return static_cast<T*>(runtime.allocate_zeroed(objects, sizeof(T)));
}

std::vector<Word> read_back(const Runtime& runtime, const Word* words, std::size_t length) {
  std::vector<Word> copy(length);
  gpu_copy(runtime, copy.data(), words, length * sizeof(Word));
  return copy;
}

struct Objects {
  Word source[count];
  Word by_put[count];
  Word by_get[count];
  Word by_signal[count];
  Word signal;
  Word flags[2];
  Word wide;
  std::uint32_t narrow;
  std::uint8_t byte;
};

struct EveryOperation {
  Objects* at;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict* verdict) const {
    const int me = context.my_pe();
    const int next = next_pe(context.thread());
    const Word last_of_previous = pattern(previous_pe(context.thread()), count - 1);

    context.put_signal(at->by_signal, at->source, count, &at->signal, 5, SignalOp::add, next);
    EXPECT_EQ(context.wait_until(&at->signal, Cmp::ne, 0), 5);
    EXPECT_EQ(context.g(at->by_signal + count - 1, me), last_of_previous);
    EXPECT_EQ(context.signal_fetch(&at->signal), 5);

    context.put_nbi(at->by_put, at->source, count, next);
    context.fence();
    context.p(at->flags + 1, 1, next);
    EXPECT_EQ(context.wait_until_any(Conditions<Word>{at->flags, 2, Cmp::eq, 1}), 1);
    EXPECT(!context.test(at->flags, Cmp::eq, 1));
    EXPECT_EQ(context.g(at->by_put + count - 1, me), last_of_previous);

    context.get_nbi(at->by_get, at->source, count, next);
    context.p(&at->byte, 9, next);
    context.atomic_set(&at->wide, 6, next);
    context.quiet();
    EXPECT_EQ(context.atomic_fetch_xor(&at->wide, 3, next), 6);
    EXPECT_EQ(context.atomic_compare_swap(&at->wide, 5, 8, next), 5);
    EXPECT_EQ(context.atomic_swap(&at->narrow, 12, next), 0);
    EXPECT_EQ(context.atomic_fetch_and(&at->narrow, 10, next), 12);
    context.atomic_or(&at->narrow, 1, next);
    context.barrier();
    EXPECT_EQ(context.atomic_fetch(&at->wide, me), 8);
    EXPECT_EQ(context.g(&at->narrow, me), 9);
    EXPECT(context.test(&at->byte, Cmp::eq, 9));
  }
};

TEST_CASE("every kind of operation works on a GPU heap, from the host and from kernels") {
  on_gpu_heaps([](Runtime& runtime) {
    const Context context = runtime.context();
    std::vector<Word> mine(count);
    fill_pattern(mine.data(), count, context.my_pe());
    for (const Caller caller : {Caller::host, Caller::thread, Caller::wave, Caller::work_group}) {
      INFO("called by ", name_of(caller));
      auto* at = zeroed<Objects>(runtime);
      context.put(at->source, mine.data(), count, context.my_pe());
      context.barrier();
      run_as(runtime, caller, EveryOperation{at});
      check_verdict(runtime);
      CHECK(has_pattern(read_back(runtime, at->by_put, count).data(), count, previous_pe(context)));
      CHECK(has_pattern(read_back(runtime, at->by_get, count).data(), count, next_pe(context)));
      std::vector<Word> theirs(count);
      context.get(theirs.data(), at->by_signal, count, next_pe(context));
      CHECK(theirs == mine);
      runtime.free(at);
    }
  });
}

BELFRY_HD bool is_near(Context context, int pe) {
  return context.translate(Team::world(), pe, Team::shared()) >= 0;
}

__global__ void follow_pointers(Context context, Verdict* verdict, Word* words) {
  const int me = context.my_pe();
  for (int pe = 0; pe < context.n_pes(); ++pe) {
    Word* theirs = context.ptr(words + me, pe);
    EXPECT_EQ(theirs != nullptr, is_near(context, pe));
    if (theirs != nullptr) *theirs = pattern(me, 0);
  }
}

TEST_CASE("kernels get pointers into the GPU heaps of their node, and the host gets none") {
  on_gpu_heaps([](Runtime& runtime) {
    const Context context = runtime.context();
    const int me = context.my_pe();
    auto* words = zeroed<Word>(runtime, context.n_pes());
    check_kernel(runtime, follow_pointers, {1, 1}, words);
    context.barrier();
    const std::vector<Word> found = read_back(runtime, words, context.n_pes());
    for (int pe = 0; pe < context.n_pes(); ++pe) {
      CHECK(found[pe] == (is_near(context, pe) ? pattern(pe, 0) : 0));
    }
    const bool in_gpu = context.state().side->heap.opaque;
    CHECK((context.ptr(words, me) == nullptr) == in_gpu);
    runtime.free(words);
  });
}

struct Counters {
  Word wide;
  std::uint32_t narrow;
  std::uint32_t started;
  std::uint32_t finished;
};

constexpr unsigned adders = 8;
constexpr unsigned rounds = 6;

BELFRY_HD void add_to_counters(Context context, Counters* counters) {
  for (unsigned round = 0; round < rounds; ++round) {
    context.atomic_fetch_add(&counters->wide, 1, 0);
    context.atomic_add(&counters->narrow, 3, 0);
  }
  context.quiet();
}

__global__ void add_beside_host(Context context, Counters* counters) {
  context.atomic_add(&counters->started, 1, context.my_pe());
  add_to_counters(context, counters);
  context.wait_until(&counters->finished, Cmp::eq, 1);
}

TEST_CASE("host and kernel atomics on one counter of a GPU heap lose nothing" * concurrent()) {
  on_gpu_heaps([](Runtime& runtime) {
    const Context context = runtime.context();
    auto* counters = zeroed<Counters>(runtime);
    launch(runtime, add_beside_host, {2, adders / 2}, context, counters);
    context.wait_until(&counters->started, Cmp::gt, 0);
    add_to_counters(context, counters);
    context.p(&counters->finished, 1, context.my_pe());
    await_kernels(runtime);
    context.barrier();
    const Word total = Word{adders + 1} * rounds * context.n_pes();
    CHECK(context.g(&counters->wide, 0) == total);
    CHECK(context.g(&counters->narrow, 0) == 3 * total);
    runtime.free(counters);
  });
}

constexpr unsigned filling_threads = 256;
constexpr std::size_t scattered = 200;

/// The last block to start communicates, and the others keep their room until it has finished.
__global__ void put_from_full_gpu(Context context, Objects* at) {
  const int next = next_pe(context);
  if (blockIdx.x + 1 == gridDim.x) {
    const std::size_t i = threadIdx.x;
    if (i < scattered) context.p(at->by_signal + 3 * i, at->source[i], next);
    context.work_group().put(at->by_put, at->source, count, next);
    context.work_group().get(at->by_get, at->source, count, next);
    context.work_group().quiet();
    if (i == 0) context.p(at->flags, 1, context.my_pe());
  }
  if (threadIdx.x == 0) context.wait_until(at->flags, Cmp::eq, 1);
  __syncthreads();
}

unsigned blocks_to_fill_gpu() {
  if (hal::gpu_calls().emulated) return 1;
  int units = 0;
  int blocks = 0;
  CHECK(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount,
                              hal::gpu_calls().current_device()) == hipSuccess);
  CHECK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, put_from_full_gpu, filling_threads,
                                                     0) == hipSuccess);
  // On AMD the simulated NIC's copies need room.
  return hal::gpu_calls().side != nullptr ? units * blocks : 1;
}

TEST_CASE("a kernel that leaves no room on its GPU can put to and get from GPU heaps") {
  on_gpu_heaps([](Runtime& runtime) {
    const Context context = runtime.context();
    std::vector<Word> mine(count);
    fill_pattern(mine.data(), count, context.my_pe());
    auto* at = zeroed<Objects>(runtime);
    gpu_copy(runtime, at->source, mine.data(), sizeof at->source);
    context.barrier();
    if (context.my_pe() == 0) {
      launch(runtime, put_from_full_gpu, {blocks_to_fill_gpu(), filling_threads}, context, at);
      await_kernels(runtime);
      CHECK(has_pattern(read_back(runtime, at->by_get, count).data(), count, next_pe(context)));
    }
    context.barrier();
    if (previous_pe(context) == 0) {
      CHECK(has_pattern(read_back(runtime, at->by_put, count).data(), count, 0));
      std::vector<Word> wanted(count);
      for (std::size_t i = 0; i < scattered; ++i) wanted[3 * i] = pattern(0, i);
      CHECK(read_back(runtime, at->by_signal, count) == wanted);
    }
    runtime.free(at);
  });
}

TEST_CASE("a GPU heap grows, moves objects and clears them") {
  on_gpu_heaps([](Runtime& runtime) {
    constexpr std::size_t large = 600'000;
    const Context context = runtime.context();
    std::vector<Word> mine(count);
    fill_pattern(mine.data(), count, context.my_pe());
    auto* words = runtime.allocate<Word>(count);
    gpu_copy(runtime, words, mine.data(), count * sizeof(Word));
    void* obstacle = runtime.allocate<Word>(count);
    auto* moved = static_cast<Word*>(runtime.reallocate(words, large * sizeof(Word)));
    CHECK(moved != words);
    context.put(moved + large - count, moved, count, next_pe(context));
    context.barrier();
    const std::vector<Word> tail = read_back(runtime, moved + large - count, count);
    CHECK(has_pattern(tail.data(), count, previous_pe(context)));
    runtime.free(moved);
    runtime.free(obstacle);

    auto* again = zeroed<Word>(runtime, large);
    CHECK(read_back(runtime, again, large) == std::vector<Word>(large));
    runtime.free(again);
  });
}

}  // namespace
}  // namespace belfry::test::gpu_heap_test
