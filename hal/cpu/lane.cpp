// The calls that a lane makes, and every switch from one lane to another.
//
// The pre-emption hook can be entered from any inline function or template, because the linker may
// have picked a program's instrumented copy of it. So whatever changes the executor's state first
// raises `running.shield`, and uses only functions with internal linkage until it has.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <utility>

#include <fmt/core.h>

#include "hal/cpu/kernel.hpp"
#include "hal/scheduler.hpp"

namespace belfry::hal::executor {

// NOLINTBEGIN(readability-identifier-naming)
__thread Coordinates threadIdx;
__thread Coordinates blockIdx;
__thread Coordinates blockDim;
__thread Coordinates gridDim;
__thread int warpSize = Options{}.wave_size;
// NOLINTEND(readability-identifier-naming)

namespace {

// A time slice, in basic blocks.
constexpr std::int32_t full_tank = 4096;
constexpr std::int32_t fuel_for_switch_point = 64;
// Under lockstep, a lane that makes this many steps without a pause has left its spin loop.
constexpr std::uint16_t longest_spin_loop = 32;
constexpr int shared_memory_poison = 0xa5;

/// The thread's view of the lane that it is running. Each switch sets it anew.
struct Running {
  std::int32_t fuel = full_tank;
  std::int32_t shield = 0;  ///< Above 0: no pre-emption.
  std::uintptr_t stack_limit = 0;
  Lane* lane = nullptr;
  Kernel* kernel = nullptr;
  std::int32_t switch_points_left = 0;  ///< Until the lane or its wave is made to give way.
};

[[gnu::tls_model("initial-exec")]] constinit thread_local Running running;

struct Shield {
  Shield() { ++running.shield; }
  ~Shield() { --running.shield; }
  Shield(const Shield&) = delete;
  Shield& operator=(const Shield&) = delete;
};

[[gnu::always_inline]] inline std::uintptr_t stack_pointer() {
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
}

[[noreturn, gnu::cold]] void called_outside_kernel() {
  std::fputs("belfry: a device function was called outside a kernel. Call it from one.\n", stderr);
  std::abort();
}

Lane& this_lane() {
  if (running.lane == nullptr) called_outside_kernel();
  return *running.lane;
}

void enter(Lane& lane) {
  running.lane = &lane;
  running.fuel = full_tank;
  running.stack_limit = lane.fiber->limit();
  hal::detail::lane_task = &lane.task;
  threadIdx = lane.coordinates;
}

/// The lane's fiber is never resumed, so `reason` must be the only object on it that owns memory.
[[noreturn, gnu::cold]] void fail_kernel(std::string&& reason) {
  ++running.shield;
  running.kernel->fail(std::move(reason));
  switch_fiber(*running.lane->fiber, running.kernel->fibers.home());
  std::abort();
}

template <class... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void fail_lane(const char* format, Arguments... arguments) {
  ++running.shield;
  const Lane& lane = this_lane();
  std::string reason = fmt::format("thread {} of block {} ", lane.thread, lane.wave->block->index);
  reason += fmt::format(fmt::runtime(format), arguments...);
  fail_kernel(std::move(reason));
}

[[noreturn, gnu::cold]] void fail_for_overflow() {
  fail_lane("overflowed its stack of {} bytes. Raise BELFRY_STACK_SIZE.",
            running.kernel->options.stack_size);
}

// An overflow damages the stack below, so this comes before any other lane runs.
[[gnu::always_inline]] inline void check_stack(const Fiber& fiber) {
  if (stack_pointer() >= running.stack_limit && fiber.canary_intact()) [[likely]] {
    return;
  }
  clear_red_zones_below(stack_pointer());
  fail_for_overflow();
}

[[gnu::noinline]] bool give_fiber(Lane& lane) {
  lane.fiber = running.kernel->fibers.acquire();
  if (lane.fiber != nullptr) return true;
  running.kernel->fail(
      "out of memory for its threads' stacks. Lower BELFRY_STACK_SIZE or BELFRY_RESIDENT_BLOCKS.");
  return false;
}

/// Makes `next` the running lane and gives the fiber to switch to: the thread's own if it is null.
[[gnu::always_inline]] inline Fiber& prepare(Lane* next) {
  if (next == nullptr || (next->fiber == nullptr && !give_fiber(*next))) {
    return running.kernel->fibers.home();
  }
  enter(*next);
  return *next->fiber;
}

/// Runs `next`, or other waves if it is null. Returns when `lane` is chosen again.
[[gnu::always_inline]] inline void leave(Lane& lane, Lane* next) {
  if (next == &lane) {
    running.fuel = full_tank;
    return;
  }
  check_stack(*lane.fiber);
  const std::int32_t shield = running.shield;
  switch_fiber(*lane.fiber, prepare(next));
  running.shield = shield;
}

void count_step(Lane& lane) {
  if (++lane.steps_since_pause > longest_spin_loop) lane.wave->spinning &= ~lane.bit;
}

/// The lane has put itself into one of its wave's waiting sets.
[[gnu::always_inline]] inline void block_lane(Lane& lane) {
  if (lane.wave->spinning != 0) count_step(lane);
  running.kernel->activity.progress = true;
  leave(lane, lane.wave->take_next());
}

void defer(Lane& lane) {
  lane.wave->deferred |= lane.bit;
  leave(lane, lane.wave->take_next());
}

/// Other waves run, and then this lane goes on before any of its own wave.
void interrupt_wave(Lane& lane) {
  const std::int32_t fuel = running.fuel;
  lane.wave->interrupted = &lane;
  leave(lane, nullptr);
  running.fuel = fuel;
}

[[gnu::noinline]] void end_time_slice() {
  if (running.lane == nullptr || running.shield != 0) {
    if (running.fuel <= 0) running.fuel = full_tank;
    return;
  }
  const Shield shield;
  Lane& lane = *running.lane;
  check_stack(*lane.fiber);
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
  const Shield shield;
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

[[gnu::always_inline]] inline std::uint64_t wait_for_mask(LaneMask mask, WaveOperation operation,
                                                          std::uint64_t value, unsigned source,
                                                          Site site) {
  const Shield shield;
  Lane& lane = this_lane();
  if ((mask & lane.bit) == 0) {
    fail_lane("is lane {}, which the mask {:#x} of its wave operation at {}:{} must include.",
              lane.id, mask, site.file != nullptr ? site.file : "a Belfry call", site.line);
  }
  lane.wait = Wait::masked;
  lane.operation = operation;
  lane.mask = mask;
  lane.value = value;
  lane.source = static_cast<std::uint8_t>(source & static_cast<unsigned>(warpSize - 1));
  lane.site = site;
  lane.wave->masked |= lane.bit;
  lane.wave->try_complete(lane);
  block_lane(lane);
  return lane.value;
}

[[gnu::always_inline]] inline std::uint64_t converge(Wait wait, WaveOperation operation,
                                                     std::uint64_t value, unsigned source,
                                                     Site site) {
  const Shield shield;
  Lane& lane = this_lane();
  lane.wait = wait;
  lane.operation = operation;
  lane.value = value;
  lane.source = static_cast<std::uint8_t>(source & static_cast<unsigned>(warpSize - 1));
  lane.site = site;
  lane.stack_used = running.stack_limit + lane.fiber->size - stack_pointer();
  lane.wave->converging |= lane.bit;
  block_lane(lane);
  return lane.value;
}

Block::Tally wait_for_block(bool predicate, std::uint64_t value, Site site) {
  const Shield shield;
  Lane& lane = this_lane();
  Block& block = *lane.wave->block;
  lane.wait = Wait::block;
  lane.site = site;
  if (predicate) ++block.gathering.count;
  if (lane.thread == 0) block.gathering.first_value = value;
  lane.wave->at_block |= lane.bit;
  ++block.at_barrier;
  block.try_complete_barrier();
  block_lane(lane);
  return block.gathered;
}

void run_body() {
  std::string what;
  try {
    running.shield = 0;
    running.kernel->body.run();
    running.shield = 1;
    return;
  } catch (const std::exception& error) {
    running.shield = 1;
    what = fmt::format("a thread threw an exception: {}", error.what());
  }
  fail_kernel(std::move(what));
}

}  // namespace

void run_lanes(boost::context::detail::transfer_t transfer) {
  finish_switch(transfer, nullptr);
  for (;;) {
    run_body();
    Lane& lane = *running.lane;
    Wave& wave = *lane.wave;
    Fiber& fiber = *lane.fiber;
    check_stack(fiber);
    running.kernel->activity.progress = true;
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
  Kernel& kernel = *wave.block->kernel;
  Lane* first = std::exchange(wave.interrupted, nullptr);
  if (first == nullptr) {
    wave.begin_turn();
    first = wave.take_next();
  }
  if (first == nullptr) return;

  running.shield = 1;
  running.kernel = &kernel;
  draw_switch_points(kernel);
  blockIdx = wave.block->coordinates;
  Fiber& home = kernel.fibers.home();
  if (Fiber& fiber = prepare(first); &fiber != &home) switch_fiber(home, fiber);
  running = {};
  hal::detail::lane_task = nullptr;
}

unsigned wave_size() { return static_cast<unsigned>(warpSize); }
unsigned lane_id() { return this_lane().id; }
unsigned thread_in_block() { return this_lane().thread; }
unsigned threads_in_block() { return blockDim.x * blockDim.y * blockDim.z; }
std::uint64_t block_in_grid() { return this_lane().wave->block->index; }

std::uint64_t active_mask(Site site) {
  return converge(Wait::active_mask, WaveOperation::sync, 0, 0, site);
}

std::uint64_t with_converged(WaveOperation operation, std::uint64_t value, unsigned source_lane,
                             Site site) {
  return converge(Wait::converged, operation, value, source_lane, site);
}

std::uint64_t with_mask(std::uint64_t mask, WaveOperation operation, std::uint64_t value,
                        unsigned source_lane, Site site) {
  return wait_for_mask(mask, operation, value, source_lane, site);
}

void sync_wave(std::uint64_t mask) { with_mask(mask, WaveOperation::sync, 0, 0, {}); }

std::uint64_t ballot(std::uint64_t mask, bool predicate) {
  return with_mask(mask, WaveOperation::ballot, predicate ? 1 : 0, 0, {});
}

std::uint64_t shuffle(std::uint64_t mask, std::uint64_t value, unsigned source_lane) {
  return with_mask(mask, WaveOperation::shuffle, value, source_lane, {});
}

std::uint64_t match_any(std::uint64_t mask, std::uint64_t value) {
  return with_mask(mask, WaveOperation::match, value, 0, {});
}

void sync_block() { wait_for_block(false, 0, {}); }

std::uint64_t broadcast_block(std::uint64_t value) {
  return wait_for_block(false, value, {}).first_value;
}

unsigned count_block(bool predicate, Site site) { return wait_for_block(predicate, 0, site).count; }

void sync_named(unsigned id, unsigned threads, Site site) {
  const Shield shield;
  Lane& lane = this_lane();
  Block& block = *lane.wave->block;
  if (id >= block.at_named.size()) {
    fail_lane("names barrier {} at {}:{}. Use 0 to {}.", id, site.file, site.line,
              block.at_named.size() - 1);
  }
  lane.wait = Wait::named;
  lane.source = static_cast<std::uint8_t>(id);
  lane.site = site;
  lane.wave->at_named |= lane.bit;
  if (++block.at_named[id] >= threads) {
    block.at_named[id] = 0;
    for (Wave& wave : block.waves) {
      LaneMask group = 0;
      for_each_lane(wave.at_named, [&](int other) {
        if (wave.lanes[other].source == id) group |= wave.lanes[other].bit;
      });
      wave.at_named &= ~group;
      wave.wake(group);
    }
  }
  block_lane(lane);
}

void sync_grid(Site site) {
  const Shield shield;
  Lane& lane = this_lane();
  if (!running.kernel->launch.cooperative) {
    fail_lane("waits for the grid at {}:{}. Launch the kernel with hipLaunchCooperativeKernel.",
              site.file, site.line);
  }
  lane.wait = Wait::grid;
  lane.site = site;
  lane.wave->at_grid |= lane.bit;
  ++lane.wave->block->at_grid;
  block_lane(lane);
}

void switch_point() {
  if (running.lane == nullptr || running.shield != 0) return;
  running.fuel -= fuel_for_switch_point;
  if (running.fuel <= 0) {
    end_time_slice();
  } else if (--running.switch_points_left < 0) {
    give_way();
  }
}

void pause() {
  const bool may_switch = running.lane != nullptr && running.shield == 0;
  const Shield shield;
  if (!may_switch) {
    scheduler().pause(0);
    return;
  }
  Lane& lane = *running.lane;
  // A loop that only polls burns the same fuel each time round.
  if (std::exchange(lane.fuel_at_pause, running.fuel) != running.fuel) {
    running.kernel->activity.progress = true;
  }
  if (running.kernel->options.lockstep) {
    lane.wave->spinning |= lane.bit;
    lane.steps_since_pause = 0;
  }
  lane.wave->paused |= lane.bit;
  defer(lane);
}

void abort_kernel() {
  this_lane();
  fail_kernel({});
}

std::uint64_t clock_nanoseconds() {
  switch_point();
  const Shield shield;
  return scheduler().now().count();
}

void* block_storage(const void* key, std::size_t size, std::size_t alignment) {
  const Shield shield;
  auto& shared = this_lane().wave->block->shared;
  const auto found = std::ranges::find(shared, key, &Block::Storage::key);
  if (found != shared.end()) return found->bytes.get();

  // Kernels cast shared arrays to 16-byte vectors without asking for the alignment.
  const std::align_val_t aligned{std::max<std::size_t>(alignment, 16)};
  void* bytes = std::memset(::operator new(size, aligned), shared_memory_poison, size);
  shared.push_back({key, {bytes, Block::Free{aligned}}});
  return bytes;
}

void* dynamic_block_storage() {
  constexpr std::size_t alignment = 1024;
  this_lane();
  return block_storage(nullptr, running.kernel->launch.shared_bytes, alignment);
}

NoPreemption::NoPreemption() { ++running.shield; }
NoPreemption::~NoPreemption() { --running.shield; }

// The compiler calls this in every basic block of a file that `belfry cc` found kernels in.
extern "C" void __wrap___sanitizer_cov_trace_pc() {
  if (--running.fuel <= 0 || stack_pointer() < running.stack_limit) [[unlikely]] {
    end_time_slice();
  }
}

}  // namespace belfry::hal::executor
