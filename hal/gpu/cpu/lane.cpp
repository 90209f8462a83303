// A lane's life: its start and exit, and the points at which it is made to give way.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <utility>

#include <fmt/core.h>

#include <belfry/hal/base/checker_hooks.hpp>

#include "hal/base/scheduler.hpp"
#include "hal/gpu/cpu/running.hpp"

namespace belfry::hal::executor {

// NOLINTBEGIN(readability-identifier-naming)
__thread Coordinates threadIdx;
__thread Coordinates blockIdx;
__thread Coordinates blockDim;
__thread Coordinates gridDim;
__thread int warpSize = amd_wave_size;
// NOLINTEND(readability-identifier-naming)

[[gnu::tls_model("initial-exec")]] __thread Running running;

namespace {

constexpr std::int32_t switch_point_cost = 64;
constexpr int shared_memory_poison = 0xa5;

void defer(Lane& lane) {
  lane.wave->deferred |= lane.bit;
  leave(lane, lane.wave->take_next());
}

/// Other waves run, and then this lane goes on before any of its own wave.
void interrupt_wave(Lane& lane) {
  const std::int32_t time_slice = running.time_slice;
  lane.wave->interrupted = &lane;
  leave(lane, nullptr);
  running.time_slice = time_slice;
}

[[gnu::noinline]] void end_time_slice() {
  if (running.lane == nullptr || running.preempt_count != 0) {
    if (running.time_slice <= 0) running.time_slice = full_time_slice;
    return;
  }
  const PreemptGuard guard;
  Lane& lane = *running.lane;
  check_stack(lane);
  lane.wave->spinning &= ~lane.bit;
  defer(lane);
}

void draw_switch_points(Kernel& kernel) {
  constexpr unsigned usual_gap = 256;
  constexpr unsigned scattered_gap = 8;
  const unsigned gap = kernel.options.scatter_seed != 0 ? scattered_gap : usual_gap;
  running.switch_points_left =
      kernel.options.lockstep ? 0 : static_cast<std::int32_t>(kernel.random.below(gap));
}

[[gnu::noinline]] void give_way() {
  const PreemptGuard guard;
  Kernel& kernel = *running.kernel;
  Lane& lane = *running.lane;
  draw_switch_points(kernel);
  if (kernel.options.lockstep) {
    // Lanes advance one access at a time, except that a spinning lane keeps the wave.
    count_step(lane);
    if ((lane.wave->spinning & lane.bit) == 0) defer(lane);
  } else if (kernel.options.scatter_seed != 0 && kernel.random.below(2) == 0) {
    defer(lane);
  } else {
    interrupt_wave(lane);
  }
}

void run_body() {
  std::string what;
  try {
    running.preempt_count = 0;
    running.kernel->body.run();
    running.preempt_count = 1;
    return;
  } catch (const std::exception& error) {
    running.preempt_count = 1;
    what = fmt::format("a thread threw an exception: {}", error.what());
  }
  fail_kernel(std::move(what));
}

void run_ready_lanes(Wave& wave) {
  Lane* first = std::exchange(wave.interrupted, nullptr);
  if (first == nullptr) first = wave.take_next();
  if (first == nullptr) return;

  Kernel& kernel = *wave.block->kernel;
  running.preempt_count = 1;
  running.kernel = &kernel;
  draw_switch_points(kernel);
  blockIdx = wave.block->coordinates;
  Fiber& home = kernel.fibers.home();
  if (Fiber& fiber = prepare(first); &fiber != &home) switch_fiber(home, fiber);
  running = {};
  hal::detail::lane_task = nullptr;
}

}  // namespace

void called_outside_kernel() {
  std::fputs("belfry: a device function was called outside a kernel. Call it from one.\n", stderr);
  std::abort();
}

void fail_kernel(std::string&& reason) {
  ++running.preempt_count;
  running.kernel->fail(std::move(reason));
  switch_fiber(*running.lane->fiber, running.kernel->fibers.home());
  std::abort();
}

void fail_for_overflow() {
  fail_lane("overflowed its stack of {} bytes. Raise BELFRY_STACK_SIZE.",
            running.kernel->options.stack_size);
}

bool give_fiber(Lane& lane) {
  lane.fiber = running.kernel->fibers.acquire();
  if (lane.fiber != nullptr) return true;
  running.kernel->fail(
      "out of memory for its threads' stacks. Lower BELFRY_STACK_SIZE or BELFRY_RESIDENT_BLOCKS.");
  return false;
}

void run_lanes(FirstSwitch first) {
  finish_switch(first.fctx, nullptr);
  for (;;) {
    tell_checker([](CheckerHooks& checker) { checker.begin_thread(); });
    run_body();
    Lane& lane = *running.lane;
    Wave& wave = *lane.wave;
    Fiber& fiber = *lane.fiber;
    check_stack(lane);
    running.kernel->activity.progress = true;
    running.kernel->activity.exits = true;
    running.kernel->sweep.worked = true;
    if (lane.task.checker != nullptr) lane.task.checker->end_thread();
    wave.remove(lane);
    --wave.block->live;
    wave.block->try_complete_barrier();

    Lane* next = wave.take_next();
    if (next != nullptr && next->fiber == nullptr) {
      // Lanes that never wait run one after another on one stack.
      next->fiber = &fiber;
      enter(*next);
    } else {
      running.kernel->fibers.release(fiber);
      switch_fiber(fiber, prepare(next));
    }
  }
}

void run_turn(Wave& wave) {
  if (wave.interrupted == nullptr) {
    wave.begin_turn();
    Kernel& kernel = *wave.block->kernel;
    if (kernel.seeded) kernel.sleepers.hold_back(wave, kernel.random);
  }
  run_ready_lanes(wave);
}

bool extend_turn(Wave& wave) {
  if (wave.interrupted == nullptr) {
    wave.ready |= std::exchange(wave.deferred, 0);
    wave.paused = 0;
  }
  wave.budget = 1;
  run_ready_lanes(wave);
  return wave.paused == 0 && !wave.block->kernel->has_failed();
}

unsigned wave_size() { return static_cast<unsigned>(warpSize); }
unsigned lane_id() { return this_lane().id; }
unsigned thread_in_block() { return this_lane().thread; }
unsigned threads_in_block() { return blockDim.x * blockDim.y * blockDim.z; }
std::uint64_t block_in_grid() { return this_lane().wave->block->index; }

std::uint32_t launch_number() { return this_lane().wave->block->kernel->number; }
Stack lane_stack() { return {this_lane().fiber->bottom, this_lane().fiber->size}; }

void switch_point() {
  if (running.lane == nullptr || running.preempt_count != 0) return;
  running.time_slice -= switch_point_cost;
  if (running.time_slice <= 0) {
    running.lane->wave->accessed = true;
    end_time_slice();
  } else if (--running.switch_points_left < 0) {
    give_way();
  }
}

void pause(std::uint32_t attempt) { pause(attempt, Watch::anything()); }

void pause(std::uint32_t attempt, const Watch& watch) {
  const bool may_switch = running.lane != nullptr && running.preempt_count == 0;
  const PreemptGuard guard;
  if (!may_switch) {
    scheduler().pause(0);
    return;
  }
  Lane& lane = *running.lane;
  // A loop that only polls burns the same time slice each time round.
  if (std::exchange(lane.time_slice_at_pause, running.time_slice) != running.time_slice) {
    running.kernel->activity.progress = true;
  }
  if (running.kernel->options.lockstep) {
    lane.wave->spinning |= lane.bit;
    lane.steps_since_pause = 0;
  }
  if (running.kernel->seeded) {
    Kernel::Sweep& sweep = running.kernel->sweep;
    sweep.worked |= attempt == 0;
    sweep.doubtful |= attempt != std::exchange(lane.last_attempt, attempt) + 1;
    sweep.polled = true;
    ++running.kernel->steps;
    lane.wave->polled |= lane.bit;
    running.kernel->sleepers.begin_nap(lane, watch, running.kernel->random);
  }
  lane.wave->paused |= lane.bit;
  defer(lane);
}

void abort_kernel() {
  this_lane();
  tell_checker([](CheckerHooks& checker) { checker.refuse("a kernel trapped"); });
  fail_kernel({});
}

std::uint64_t clock_nanoseconds() {
  switch_point();
  const PreemptGuard guard;
  return scheduler().now().count();
}

void* block_storage(const void* key, std::size_t size, std::size_t alignment) {
  const PreemptGuard guard;
  Block& block = *this_lane().wave->block;
  auto& shared = block.shared;
  const auto found = std::ranges::find(shared, key, &Block::Storage::key);
  if (found != shared.end()) return found->bytes.get();

  // Which variables a kernel has is known only as its threads reach their declarations.
  if (key != nullptr && block.kernel->nvidia) {
    const Launch& launch = block.kernel->launch;
    block.static_shared_bytes += size;
    if (block.static_shared_bytes > static_shared_bytes_allowed(launch)) {
      fail_lane(
          "has {} bytes of __shared__ variables and {} of dynamic shared memory, but NVIDIA's GPUs "
          "allow 48 KiB in all. For up to 227 KiB, make the rest dynamic and ask for it with "
          "cudaFuncSetAttribute.",
          block.static_shared_bytes, launch.shared_bytes);
    }
  }

  // Kernels cast shared arrays to 16-byte vectors without asking for the alignment.
  const std::align_val_t aligned{std::max<std::size_t>(alignment, 16)};
  const std::size_t room = current_task().checker != nullptr ? size + Storage::gap : size;
  void* bytes = std::memset(::operator new(room, aligned), shared_memory_poison, size);
  tell_checker([&](CheckerHooks& checker) {
    checker.note_storage({Storage::Kind::shared, bytes, size, room});
  });
  shared.push_back({key, {bytes, Block::Free{aligned}}});
  return bytes;
}

void* dynamic_block_storage() {
  constexpr std::size_t alignment = 1024;
  this_lane();
  return block_storage(nullptr, running.kernel->launch.shared_bytes, alignment);
}

NoPreemption::NoPreemption() { ++running.preempt_count; }
NoPreemption::~NoPreemption() { --running.preempt_count; }

bool may_be_preempted() { return running.lane == nullptr && running.preempt_count == 0; }

// The compiler calls this in every basic block of a file that `belfry cc` found kernels in.
extern "C" void __wrap___sanitizer_cov_trace_pc() {
  if (--running.time_slice <= 0 || stack_pointer() < running.stack_limit) [[unlikely]] {
    end_time_slice();
  }
}

}  // namespace belfry::hal::executor
