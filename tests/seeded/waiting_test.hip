// What waiting costs under a seed, in the executor's steps, which no load on the machine changes.
#include <hip/hip_runtime.h>

#include <belfry/testing.hpp>

#include "hal/gpu/cpu/kernel.hpp"
#include "tests/seeded/support.hpp"

namespace belfry::test::waiting_test {
namespace {

constexpr unsigned most_blocks = 8000;

enum class Shape : std::uint8_t {
  full_ring,
  fetch,
  staging,
  quiet,
  two_queues,
  flag,
  chain,
  grid_barrier
};

struct Words {
  std::uint64_t counter;
  std::uint64_t steps;
  unsigned arrived;
  std::uint64_t flags[most_blocks];
  std::uint64_t inbox[64];
};

__device__ void wait_for_grid(unsigned* arrived) {
  if (threadIdx.x == 0) {
    atomicAdd(arrived, 1U);
    while (atomicAdd(arrived, 0U) != gridDim.x) __builtin_amdgcn_s_sleep(1);
  }
  __syncthreads();
}

/// Each thread adds 1 to a counter.
__global__ void wait_in_shape(Context context, Words* words, Shape shape) {
  const bool is_last = blockIdx.x + 1 == gridDim.x;
  int pe = 1;
  if (shape == Shape::two_queues) pe = static_cast<int>(threadIdx.x % 2);
  if (shape == Shape::grid_barrier) wait_for_grid(&words->arrived);
  if (shape == Shape::flag) {
    if (is_last && threadIdx.x == 0) context.p(&words->flags[0], 1, 0);
    context.wait_until(&words->flags[0], Cmp::eq, 1);
  }
  if (shape == Shape::chain && threadIdx.x == 0) {
    if (!is_last) context.wait_until(&words->flags[blockIdx.x + 1], Cmp::eq, 1);
    context.p(&words->flags[blockIdx.x], 1, 0);
  }
  if (shape == Shape::staging) {
    // The stack has no key, so threads compete for the few staging buffers.
    const std::uint64_t message[64] = {};
    context.put(words->inbox, message, 64, pe);
  }
  if (shape == Shape::fetch) {
    std::ignore = context.atomic_fetch_add(&words->counter, 1, pe);
  } else {
    context.atomic_add(&words->counter, 1, pe);
  }
  if (shape == Shape::quiet) context.quiet();
  words->steps = hal::current_task().lane->wave->block->kernel->steps;
}

std::uint64_t steps_of(Shape shape, unsigned blocks, std::uint64_t seed) {
  // Even the smallest grid fills the ring many times over.
  constexpr unsigned threads = 16;
  Settings settings = small_settings();
  settings.queue_depth = 32;
  settings.seed = seed;
  std::uint64_t steps = 0;
  std::uint64_t added = 0;
  Cluster(2, settings).run([&](Runtime& runtime) {
    auto* words = runtime.allocate<Words>(1);
    if (runtime.my_pe() == 0) wait_in_shape<<<blocks, threads>>>(runtime.context(), words, shape);
    if (hipDeviceSynchronize() != hipSuccess) throw Error("the kernel failed");
    runtime.context().barrier();
    steps += words->steps;
    added += words->counter;
  });
  CHECK(added == blocks * threads);
  return steps;
}

/// The last block overwrites what the first one stores.
__global__ void assume_block_order(unsigned* word) {
  for (int i = 0; i < 20; ++i) atomicAdd(word + 1, 1U);
  if (blockIdx.x == 0 || blockIdx.x + 1 == gridDim.x) atomicExch(word, blockIdx.x);
}

/// A wait for several words has no Watch.
__global__ void wait_for_any(Context context, int* flags, bool one_is_set) {
  if (one_is_set && blockIdx.x == gridDim.x / 2 && threadIdx.x == 0) {
    for (int i = 0; i < 500; ++i) __builtin_amdgcn_s_sleep(1);
    flags[1] = 1;
  }
  std::ignore = context.wait_until_any(Conditions<int>{flags, 2, Cmp::eq, 1});
}

}  // namespace

TEST_CASE("some seed lets a late block overtake the first") {
  const auto body = [](Runtime& runtime) {
    auto* word = runtime.allocate<unsigned>(2);
    assume_block_order<<<32, 1>>>(word);
    return hipDeviceSynchronize() == hipSuccess && *word == 31;
  };
  CHECK(search_seeds(1, 100, body, small_settings()).cause.ends_with("returned false"));
}

TEST_CASE("many napping blocks hang only if nobody will end their wait") {
  for (const bool one_is_set : {true, false}) {
    const auto body = [&](Runtime& runtime) {
      wait_for_any<<<40, 3>>>(runtime.context(), runtime.allocate<int>(2), one_is_set);
    };
    const SeedSearch found = search_seeds(1, 5, body, small_settings());
    CHECK(found.cause.ends_with("these wait: a kernel") != one_is_set);
    CHECK(found.cause.empty() == one_is_set);
  }
}

TEST_CASE("under a seed, ten times the blocks take at most fifteen times the steps") {
  const auto largest = seed_count(800, most_blocks);
  std::uint64_t seed = 0;
  for (const Shape shape : {Shape::full_ring, Shape::fetch, Shape::staging, Shape::quiet,
                            Shape::two_queues, Shape::flag, Shape::chain, Shape::grid_barrier}) {
    for (std::uint64_t left = seed_count(1, 3); left != 0; --left) {
      CAPTURE(shape);
      ++seed;
      CAPTURE(seed);
      // Threads begin to compete for reply buffers only when there are over 4,096.
      unsigned blocks = shape == Shape::fetch ? 280 : 80;
      std::uint64_t fewer = steps_of(shape, blocks, seed);
      do {
        blocks *= 10;
        const std::uint64_t steps = steps_of(shape, blocks, seed);
        CHECK(steps <= 15 * std::exchange(fewer, steps));
      } while (10 * blocks <= largest);
    }
  }
}

}  // namespace belfry::test::waiting_test
