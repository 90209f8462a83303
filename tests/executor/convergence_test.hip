// Which lanes meet at a wave operation without a mask, in the kinds of code that the random kernels
// of tests/cc/convergence/ do not have.
#include <hip/hip_cooperative_groups.h>

#include <type_traits>
#include <utility>

#include "tests/executor/own_machine.hpp"

namespace {

// NOLINTBEGIN(bugprone-branch-clone, misc-redundant-expression): the same call in two arms is the
// point.

void check_convergence(void (*kernel)(Verdict*)) {
  for (const int width : {32, 64}) {
    CAPTURE(width);
    const OwnMachine machine({.wave_size = width});
    check_kernel(kernel, 1, 128);
  }
}

__device__ int lanes_here() { return static_cast<int>(__popcll(__ballot(1))); }
__device__ bool is_odd_lane() { return __lane_id() % 2 != 0; }

__global__ void rejoin_after_long_branch(Verdict* verdict) {
  unsigned sum = 0;
  if (__lane_id() == 0) {
    for (unsigned i = 0; i < 500'000; ++i) sum = (sum * 3) + i;
  }
  if (__lane_id() == 1) {
    for (int i = 0; i < 1000; ++i) executor::pause();
  }
  EXPECT(__activemask() == lanes_below(warpSize) && sum != 1);
}

TEST_CASE("an active mask waits for a branch however long it takes") {
  check_convergence(rejoin_after_long_branch);
}

struct Counter {
  __device__ virtual int count() const { return lanes_here(); }
  virtual ~Counter() = default;
};

struct SameCounter : Counter {
  __device__ int count() const override { return lanes_here(); }
};

struct Constant : Counter {
  __device__ int count() const override { return 7; }
};

template <int N>
__device__ int numbered_count() {
  return lanes_here();
}

__global__ void call_indirectly(Verdict* verdict) {
  const Counter first;
  const SameCounter second;
  const Constant third;
  const Counter& twin = is_odd_lane() ? first : second;
  EXPECT(twin.count() == warpSize / 2);
  const Counter& mixed = is_odd_lane() ? first : third;
  EXPECT(__shfl(mixed.count(), 0) == 7);
  int (*const instances[])() = {numbered_count<0>, numbered_count<1>};
  EXPECT(instances[__lane_id() % 2]() + lanes_here() == warpSize / 2 * 3);
}

TEST_CASE("lanes that call different functions from one place meet only afterwards") {
  check_convergence(call_indirectly);
}

class Census {
 public:
  __device__ Census(bool early, int* last)
      : first_(early ? lanes_here() : -lanes_here()), last_(last) {}
  __device__ ~Census() { *last_ = lanes_here(); }
  Census(const Census&) = delete;
  Census& operator=(const Census&) = delete;

  __device__ int operator*() const { return lanes_here(); }
  __device__ int first() const { return first_; }

 private:
  int first_;
  int all_ = lanes_here();
  int* last_;
};

/// Counts to 2, and adds up how many lanes take each step together.
struct Steps {
  int* total;
  int at;

  __device__ Steps begin() const { return *this; }
  __device__ Steps end() const { return {total, 2}; }
  __device__ int operator*() const { return at; }
  __device__ bool operator!=(const Steps& other) const { return at != other.at; }
  __device__ void operator++() {
    ++at;
    *total += lanes_here();
  }
};

__global__ void call_implicitly(Verdict* verdict) {
  const bool odd = is_odd_lane();
  int last = 0;
  {
    const Census census(odd, &last);
    EXPECT(census.first() == (odd ? warpSize : -warpSize) / 2);
    const int half = odd ? *census : *census;
    if (odd) EXPECT(half == warpSize / 2);
  }
  EXPECT(last == warpSize);
  int total = 0;
  for (const int step : Steps{&total, 0}) {
    if (odd) continue;
    EXPECT(step < lanes_here());
  }
  EXPECT(total == 2 * warpSize);
}

TEST_CASE("constructors, destructors and operators converge like other calls") {
  check_convergence(call_implicitly);
}

__device__ int count_down(unsigned left) { return left == 0 ? lanes_here() : count_down(left - 1); }

// Nothing says that it is device code, and the executor does not mind.
int unmarked_count(bool which) {
  if (which) return lanes_here();
  return lanes_here();
}

template <class Visit, int... Index>
constexpr void for_each_index(Visit visit, std::integer_sequence<int, Index...> /*indices*/) {
  (visit(std::integral_constant<int, Index>{}), ...);
}

__device__ constexpr int triangle(int n) {
  int sum = 0;
  for (int i = 1; i <= n && std::max(i, 0) > 0; ++i) sum += std::max(i > 2 ? std::max(i, 0) : i, 0);
  return sum;
}

template <int N, bool Small = N<64> __device__ int count_if_small(bool which) {
  if (which == Small) return lanes_here();
  return lanes_here();
}

template <class... Pack>
__global__ void use_every_syntax(Verdict* verdict) {
  static_assert(triangle(4) == 10);
  constexpr int three = [] { return triangle(2); }();
  const int lane = static_cast<int>(__lane_id());
  const int half = warpSize / 2;
  EXPECT(count_down(lane % 4) == warpSize / 4);
  EXPECT(unmarked_count(lane % 2 == 0) == half);
  for_each_index(
      [&](auto index) {
        if (lane % 4 == index || lane % 4 == three) EXPECT(lanes_here() == half);
      },
      std::make_integer_sequence<int, three>{});
  // NOLINTNEXTLINE(readability-isolate-declaration)
  const int a = lane < half ? lanes_here() : 0, b = lanes_here(), &c = lane < 1 ? lanes_here() : 1;
  EXPECT(a == (lane < half ? half : 0) && b == warpSize && c == 1);
  if (const int odd = is_odd_lane() ? lanes_here() : 0; lanes_here() == warpSize)
    EXPECT(odd == lane % 2 * half);
  int rounds = 0;
  while (const int left = rounds < lane % 2 ? lanes_here() : 0) rounds += left;
  EXPECT(rounds == lane % 2 * half);
  EXPECT((std::is_same_v<int, decltype(lanes_here())> && lane < half &&
          lanes_here() > (half - 1)) == (lane < half));
  EXPECT([half_way = lane < half ? lanes_here() : 0] { return half_way + lanes_here(); }() ==
         warpSize + a);
  const auto block = __extension__({
    if (is_odd_lane()) lanes_here();
    lanes_here();
  });
  EXPECT(block == warpSize);
  EXPECT((lane < static_cast<int>(sizeof...(Pack)) ? lanes_here() : lanes_here()) ==
         (lane < 2 ? 2 : warpSize - 2));
  EXPECT(count_if_small<8>(lane % 2 == 0) == half);
  if (lane < 8) EXPECT(cooperative_groups::coalesced_threads().size() == 8);
}

TEST_CASE("recursion, folds, declarations in conditions and constant expressions all work") {
  check_convergence(use_every_syntax<int, int>);
}

/// Spoils its elements when it dies.
struct Pair {
  int items[2];
  __device__ ~Pair() { static_cast<volatile int&>(items[1]) = -1; }
  __device__ const int* begin() const { return items; }
  __device__ const int* end() const { return items + 2; }
};

__global__ void keep_meanings(Verdict* verdict) {
  using Word = int;
  Word words[4] = {1, 2, 3, 4};
  Word(*rows)[2] = reinterpret_cast<Word(*)[2]>(words);
  Word (*const counter)() = lanes_here;
  EXPECT(rows[1][0] == 3 && counter() == warpSize);
  const auto make = [](int value) { return Pair{{value, value}}; };
  const Pair& kept{make(5)};
  for (const int item : make(7)) EXPECT(item == 7 && __any(1));
  EXPECT(kept.items[1] == 5);
  const struct {
    int a : 4, b : 4;
  } bits{1, 2};
  EXPECT(__any(is_odd_lane() ? bits.a : bits.b));
}

TEST_CASE("declarators, bit-fields and the lifetimes of temporaries keep their meaning") {
  check_convergence(keep_meanings);
}

__global__ void hand_over_between_arms(Verdict* verdict) {
  __shared__ int flag;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  if (threadIdx.x == 0) {
    EXPECT(await_at_least(&flag, 1));
  } else if (threadIdx.x < 4) {
    atomicAdd(&flag, lanes_here());
  }
  switch (threadIdx.x) {
    case 0: EXPECT(await_at_least(&flag, 4)); break;
    case 1: atomicAdd(&flag, lanes_here()); break;
    default: break;
  }
  [&] {
    if (threadIdx.x == 0) {
      EXPECT(await_at_least(&flag, 5));
      return;
    }
    if (threadIdx.x == 1) atomicAdd(&flag, lanes_here());
  }();
  if (__lane_id() < 16) {
    __syncwarp();
  } else {
    EXPECT(lanes_here() == warpSize - 16);
    __syncwarp();
  }
}

TEST_CASE("lanes that wait in one arm of a branch do not hold up the other") {
  check_convergence(hand_over_between_arms);
}

__global__ void rejoin_after_named_barrier(Verdict* verdict) {
  if (threadIdx.x == 64) {
    for (int i = 0; i < 100; ++i) executor::pause();
  }
  if (threadIdx.x % 64 == 0) __barrier_sync_count(1, 2);
  EXPECT(lanes_here() == warpSize);
}

TEST_CASE("a wave operation waits for a lane that is at a named barrier") {
  check_convergence(rejoin_after_named_barrier);
}

template <class Pointer>
__device__ void scan_in_lockstep(Pointer sums, unsigned lane) {
  for (unsigned step = 1; step < 64; step *= 2) {
    if (lane >= step) sums[lane] = sums[lane] + sums[lane - step];
  }
}

__global__ void lean_on_lockstep(int* results) {
  __shared__ unsigned words[64];
  __shared__ volatile int chosen;
  const unsigned lane = threadIdx.x;
  words[lane] = 1;
  if (lane == 9) {
    for (int i = 0; i < 1000; ++i) executor::pause();
  }
  auto* shared = static_cast<volatile unsigned*>(&words[0]);
  scan_in_lockstep(shared, lane);
  shared[lane] = shared[63 - lane];
  if (lane == 63) {
    for (int i = 0; i < 1000; ++i) executor::pause();
    chosen = 1000;
  }
  results[lane] = chosen;
  __threadfence_block();
  results[lane] = static_cast<int>(results[lane] + words[(lane + 1) % 64]);
}

TEST_CASE("at wave 64, volatile accesses and fences keep a wave's lanes in step") {
  const OwnMachine machine;
  const Buffer<int> results(64);
  lean_on_lockstep<<<1, 64>>>(results.get());
  finish();
  for (int lane = 0; lane < 64; ++lane) CHECK(results[lane] == 1000 + 64 - ((lane + 1) % 64));
}

TEST_CASE("under independent thread scheduling, code that leans on lockstep is wrong") {
  const OwnMachine machine({.scatter_seed = 1});
  const Buffer<int> results(64);
  lean_on_lockstep<<<1, 64>>>(results.get());
  finish();
  int right = 0;
  for (int lane = 0; lane < 64; ++lane) right += results[lane] == 1000 + 64 - ((lane + 1) % 64);
  CHECK(right < 64);
}

struct VolatileWords {
  int* words;
  __device__ volatile int& operator[](unsigned i) const { return words[i]; }
};

struct Sum {
  int value;
  __device__ void operator+=(const volatile Sum& other) volatile { value = value + other.value; }
};

__global__ void scan_through_operators(Verdict* verdict) {
  __shared__ int words[64];
  __shared__ volatile Sum sums[64];
  const unsigned lane = threadIdx.x;
  const VolatileWords view{words};
  view[lane] = 1;
  sums[lane].value = 1;
  for (unsigned step = 1; step < 64; step *= 2) {
    if (lane >= step) view[lane] = view[lane] + view[lane - step];
    if (lane >= step) sums[lane] += sums[lane - step];
  }
  EXPECT(words[lane] == static_cast<int>(lane) + 1 && sums[lane].value == words[lane]);
}

TEST_CASE("operators that give or take a volatile keep lanes in step too") {
  const OwnMachine machine;
  check_kernel(scan_through_operators, 1, 64);
}

__global__ void sync_half_a_wave(Verdict* verdict) {
  if (__lane_id() < 32) __syncwarp();
  EXPECT(lanes_here() == 64);
}

TEST_CASE("at wave 64, lanes that call __syncwarp in a branch rejoin the others after it") {
  const OwnMachine machine;
  check_kernel(sync_half_a_wave, 1, 64);
}

__global__ void take_turns(volatile unsigned* turn, int* lock) {
  while (*turn != 63 - threadIdx.x) {
  }
  *turn = *turn + 1;
  __syncthreads();
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  turn[0] = turn[0] + 1;
  __threadfence();
  atomicExch(lock, 0);
}

TEST_CASE("a flag's store and a fence do not wait for lanes that spin until they are done") {
  const OwnMachine machine;
  const Buffer<unsigned> turn;
  const Buffer<int> lock;
  take_turns<<<1, 64>>>(turn.get(), lock.get());
  finish();
  CHECK(*turn == 128);
}

// NOLINTEND(bugprone-branch-clone, misc-redundant-expression)

}  // namespace
