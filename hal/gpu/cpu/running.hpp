// The lane that this thread is running, and the switch from it to another.
//
// The pre-emption hook can be entered from any inline function or template, because the linker may
// have picked a program's instrumented copy of it. So whatever changes the executor's state first
// raises `running.preempt_count`. Until then it calls only this file's functions, which no program
// has.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "hal/gpu/cpu/kernel.hpp"

namespace belfry::hal::executor {

// A time slice, in basic blocks.
constexpr std::int32_t full_time_slice = 4096;
// Under lockstep, a lane that makes this many steps without a pause has left its spin loop.
constexpr std::uint16_t longest_spin_loop = 32;

/// The thread's view of the lane that it is running. Each switch sets it anew.
struct Running {
  std::int32_t time_slice = full_time_slice;
  std::int32_t preempt_count = 0;  ///< Above 0: no pre-emption.
  std::uintptr_t stack_limit = 0;
  Lane* lane = nullptr;
  Kernel* kernel = nullptr;
  std::int32_t switch_points_left = 0;  ///< Until the lane or its wave is made to give way.
};

[[gnu::tls_model("initial-exec")]] extern __thread Running running;

struct PreemptGuard {
  PreemptGuard() { ++running.preempt_count; }
  ~PreemptGuard() { --running.preempt_count; }
  PreemptGuard(const PreemptGuard&) = delete;
  PreemptGuard& operator=(const PreemptGuard&) = delete;
};

[[gnu::always_inline]] inline std::uintptr_t stack_pointer() {
#if defined(__x86_64__)
  // The builtin would make the pre-emption hook build a frame.
  std::uintptr_t pointer = 0;
  asm volatile("mov %%rsp, %0" : "=r"(pointer));
  return pointer;
#else
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
#endif
}

[[noreturn, gnu::cold]] void called_outside_kernel();

inline Lane& this_lane() {
  if (running.lane == nullptr) called_outside_kernel();
  return *running.lane;
}

inline void enter(Lane& lane) {
  running.lane = &lane;
  running.time_slice = full_time_slice;
  running.stack_limit = lane.fiber->limit();
  hal::detail::lane_task = &lane.task;
  threadIdx = lane.coordinates;
}

/// The lane's fiber is never resumed, so `reason` must be the only object on it that owns memory.
[[noreturn, gnu::cold]] void fail_kernel(std::string&& reason);

template <class... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void fail_lane(const char* format, Arguments... arguments) {
  ++running.preempt_count;
  const Lane& lane = this_lane();
  std::string reason = fmt::format("thread {} of block {} ", lane.thread, lane.wave->block->index);
  reason += fmt::format(fmt::runtime(format), arguments...);
  fail_kernel(std::move(reason));
}

[[noreturn, gnu::cold]] void fail_for_overflow();

// An overflow damages the stack below, so this comes before any other lane runs. The canary shows
// one that has returned since. A converged scope runs only Belfry's own code, whose frames fit in
// the headroom, so the canary can wait until the scope ends.
[[gnu::always_inline]] inline void check_stack(const Lane& lane) {
  if (stack_pointer() >= running.stack_limit &&
      (lane.converged != 0 || lane.fiber->canary_intact())) [[likely]] {
    return;
  }
  clear_red_zones_below(stack_pointer());
  fail_for_overflow();
}

/// False: there is no memory for it, and the kernel has failed.
bool give_fiber(Lane& lane);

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
    running.time_slice = full_time_slice;
    return;
  }
  check_stack(lane);
  const std::int32_t preempt_count = running.preempt_count;
  switch_fiber(*lane.fiber, prepare(next));
  running.preempt_count = preempt_count;
}

inline void count_step(Lane& lane) {
  if (++lane.steps_since_pause > longest_spin_loop) lane.wave->spinning &= ~lane.bit;
}

/// The lane has put itself into one of its wave's waiting sets.
[[gnu::always_inline]] inline Lane* choose_successor(Lane& lane) {
  if (lane.wave->spinning != 0) count_step(lane);
  running.kernel->activity.progress = true;
  return lane.wave->take_next();
}

[[gnu::always_inline]] inline void block_lane(Lane& lane) { leave(lane, choose_successor(lane)); }

}  // namespace belfry::hal::executor
