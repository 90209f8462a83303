// Which lanes run when, and which meet, under each of the executor's options.
#include <vector>

#include <belfry/hal/gpu/lanes.hpp>

#include "tests/executor/own_machine.hpp"

namespace {

void check_at_both_widths(void (*kernel)(Verdict*), bool also_in_lockstep = true) {
  for (const int width : {32, 64}) {
    for (const bool lockstep : {false, also_in_lockstep}) {
      CAPTURE(width);
      CAPTURE(lockstep);
      const OwnMachine machine({.wave_size = width, .lockstep = lockstep});
      check_kernel(kernel, 2, 128);
    }
  }
}

__global__ void branch_and_rejoin(Verdict* verdict) {
  const unsigned lane = __lane_id();
  const unsigned long long all = lanes_below(warpSize);
  if (lane < 10) {
    EXPECT(__activemask() == lanes_below(10));
    if (lane >= 4) EXPECT(__ballot(1) == (lanes_below(10) & ~lanes_below(4)));
    EXPECT(__activemask() == lanes_below(10));
  } else {
    EXPECT(__activemask() == (all & ~lanes_below(10)));
  }
  EXPECT(__activemask() == all);
  for (unsigned round = 0; round < lane; ++round) {
    EXPECT(__activemask() == (all & ~lanes_below(round + 1)));
  }
  EXPECT(__activemask() == all);
}

TEST_CASE("active masks follow branches and loops, and lanes meet again after them") {
  check_at_both_widths(branch_and_rejoin);
}

__device__ int read_first_lane(int value) { return __shfl(value, 0); }

__global__ void shuffle_after_branch(Verdict* verdict) {
  int value = 0;
  if (__lane_id() == 0) value = static_cast<int>(__ballot(1)) + 40;
  EXPECT(read_first_lane(value) == 41);
}

TEST_CASE("a shuffle on an earlier line waits for its source to leave a branch") {
  check_at_both_widths(shuffle_after_branch);
}

__global__ void shuffle_after_wait(Verdict* verdict) {
  __shared__ int flag;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  int value = 0;
  if (threadIdx.x == 0) value = pause_until(&flag, 1) ? 9 : 0;
  if (threadIdx.x == 64) {
    for (int i = 0; i < 1000; ++i) executor::pause();
    atomicAdd(&flag, 1);
  }
  EXPECT(__shfl(value, 0) == (static_cast<int>(threadIdx.x) < warpSize ? 9 : 0));
}

TEST_CASE("a shuffle without a mask waits for a lane that is polling") {
  check_at_both_widths(shuffle_after_wait);
}

__global__ void signal_past_spinners(Verdict* verdict) {
  __shared__ int flag;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  if (threadIdx.x == 0) EXPECT(pause_until(&flag, 1));
  if (threadIdx.x == 1) EXPECT(await_at_least(&flag, 1));
  if (threadIdx.x == 2) {
    int polls = 100'000;
    while (flag == 0 && --polls > 0) executor::any_subset();
    EXPECT(polls > 0);
  }
  if (threadIdx.x == 3) flag = static_cast<int>(executor::any_subset());
}

TEST_CASE(
    "the mask that Belfry's own calls take does not wait for ever for lanes that wait for it") {
  check_at_both_widths(signal_past_spinners, false);
}

__global__ void use_library_calls(Verdict* verdict) {
  const unsigned lane = executor::lane_id();
  const std::uint64_t mask = lanes_below(executor::wave_size());
  EXPECT(executor::broadcast_block(executor::block_in_grid() + executor::thread_in_block() + 5) ==
         blockIdx.x + 5);
  if (lane % 4 == 3) return;
  if (lane == 0) executor::pause();
  const std::uint64_t present = mask & 0x7777'7777'7777'7777ULL;
  EXPECT(executor::ballot(mask, true) == present);
  EXPECT(executor::shuffle(mask, lane, 6) == 6 && executor::shuffle(mask, 1, 3) == 0);
  EXPECT(executor::match_any(mask, lane / 4) == 7ULL << (lane / 4 * 4));
}

TEST_CASE("operations with a mask wait for paused lanes but not for exited ones") {
  check_at_both_widths(use_library_calls);
}

struct Contest {
  int lock, entered, gave_up;
};

__global__ void take_naive_lock(Contest* contest) {
  for (int tries = 0; atomicCAS(&contest->lock, 0, 1) != 0; executor::pause()) {
    if (++tries < 500) continue;
    ++contest->gave_up;
    return;
  }
  ++contest->entered;
  executor::switch_point();
  atomicExch(&contest->lock, 0);
}

TEST_CASE("a lock for each lane starves its holder under lockstep, and only then") {
  for (const bool lockstep : {false, true}) {
    const OwnMachine machine({.lockstep = lockstep});
    const Buffer<Contest> contest;
    take_naive_lock<<<1, 64>>>(contest.get());
    finish();
    CHECK(contest->entered == (lockstep ? 1 : 64));
    CHECK(contest->gave_up == (lockstep ? 63 : 0));
  }
}

TEST_CASE("under lockstep a lock between waves works") {
  const OwnMachine machine({.lockstep = true});
  const Buffer<Contest> contest;
  take_naive_lock<<<8, 1>>>(contest.get());
  finish();
  CHECK(contest->entered == 8);
}

constexpr int log_steps = 200;

__global__ void log_order(unsigned* next, unsigned* log) {
  for (int i = 0; i < log_steps; ++i) {
    log[atomicAdd(next, 1U)] = threadIdx.x;
    __syncwarp();
  }
}

std::vector<unsigned> order_with(std::uint64_t seed) {
  constexpr int threads = 128;
  const OwnMachine machine({.scatter_seed = seed});
  const Buffer<unsigned> next;
  std::vector<unsigned> log(log_steps * threads);
  log_order<<<1, threads>>>(next.get(), log.data());
  finish();
  return log;
}

TEST_CASE("the seed alone fixes the order in which lanes run") {
  CHECK((order_with(0) == order_with(0)));
  CHECK((order_with(5) == order_with(5)));
  CHECK((order_with(5) != order_with(6)));
  CHECK((order_with(5) != order_with(0)));
}

TEST_CASE("by default waves interleave between two atomic accesses") {
  const std::vector<unsigned> log = order_with(0);
  int interrupted = 0;
  for (std::size_t i = 1; i < log.size(); ++i) {
    interrupted += log[i] / 64 != log[i - 1] / 64 && log[i - 1] % 64 < 62;
  }
  CHECK(interrupted > 20);
}

__global__ void see_scattered_masks(int* splits, Verdict* verdict) {
  for (int round = 0; round < 20; ++round) {
    const std::uint64_t mask = __activemask();
    EXPECT(executor::match_any(mask, mask) == mask);
    if (mask != ~0ULL) atomicAdd(splits, 1);
    EXPECT(__ballot(1) == ~0ULL);
  }
}

TEST_CASE("a scatter seed splits active masks consistently, but never a ballot") {
  const OwnMachine machine({.scatter_seed = 3});
  const Buffer<int> splits;
  const Buffer<Verdict> verdict;
  see_scattered_masks<<<2, 128>>>(splits.get(), verdict.get());
  check_verdict(verdict);
  CHECK(*splits > 0);
  CHECK(*splits < 20 * 256);
}

__global__ void wait_for_all_blocks(int* arrived, int* passed) {
  if (threadIdx.x == 0) {
    atomicAdd(arrived, 1);
    if (pause_until(arrived, static_cast<int>(gridDim.x), 1000)) atomicAdd(passed, 1);
  }
  __syncthreads();
}

int blocks_that_pass(int cap, unsigned blocks, unsigned threads) {
  const OwnMachine machine({.resident_blocks = cap});
  const Buffer<int> counts(2);
  wait_for_all_blocks<<<blocks, threads>>>(&counts[0], &counts[1]);
  finish();
  return counts[1];
}

TEST_CASE("64 blocks of 1024 threads run at once") { CHECK(blocks_that_pass(0, 64, 1024) == 64); }

TEST_CASE("a cap on resident blocks exposes a barrier that needs more") {
  CHECK(blocks_that_pass(6, 6, 8) == 6);
  CHECK(blocks_that_pass(5, 6, 8) < 6);
}

__global__ void hold_the_thread(int* word, Verdict* verdict) {
  if (threadIdx.x == 0) {
    {
      const executor::NoPreemption guard;
      for (int i = 0; i < 10'000; ++i) atomicAdd(word, 0);
      executor::pause();
      EXPECT(*word == 0);
    }
    EXPECT(await_at_least(word, 1));
  } else {
    *word = 1;
  }
}

TEST_CASE("no other lane runs while pre-emption is off") {
  const OwnMachine machine;
  const Buffer<int> word;
  const Buffer<Verdict> verdict;
  hold_the_thread<<<1, 128>>>(word.get(), verdict.get());
  check_verdict(verdict);
}

/// A ring in the abstract: each wave takes a ticket, and may use it only while few are outstanding.
struct Tickets {
  static constexpr int waves = 24;
  static constexpr int each = 40;
  static constexpr int room = 16;

  int taken;
  int finished;  ///< All before it are.
  int waits;
  bool used[waves * each + 1];
};

__global__ void use_tickets(Tickets* tickets) {
  namespace hal = belfry::hal;
  for (int round = 0; round < Tickets::each; ++round) {
    const hal::Lanes together = hal::active_lanes();
    const hal::ConvergedScope converged(together);
    int ticket = 0;
    if (hal::lane_id() == 0) {
      ticket = atomicAdd(&tickets->taken, 1);
      if (ticket >= tickets->finished + Tickets::room) ++tickets->waits;
      pause_until(&tickets->finished, ticket - Tickets::room + 1);
    }
    for (int step = 0; step < 5; ++step) hal::sync_wave(together);
    if (hal::lane_id() != 0) continue;
    tickets->used[ticket] = true;
    while (tickets->used[tickets->finished]) ++tickets->finished;
  }
}

TEST_CASE("a ring fills behind a wave whose turn has ended, but the waves form no convoy") {
  const OwnMachine machine({.wave_size = 32});
  const Buffer<Tickets> tickets;
  use_tickets<<<1, 32 * Tickets::waves>>>(tickets.get());
  finish();
  CHECK(tickets->finished == Tickets::waves * Tickets::each);
  CHECK(tickets->waits > 0);
  CHECK(tickets->waits < tickets->finished / 4);
}

}  // namespace
