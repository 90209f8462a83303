// What `belfry cc` inserts into device functions to note a lane's position. All of it does nothing
// in a constant expression or on a host thread.
//
// A lane can be pre-empted between any two stores, and other lanes then read its position. So the
// stores are volatile, and ordered so that the lane never seems further on than it is.
#pragma once

#include <cstdint>
#include <type_traits>

#include <belfry/hal/gpu/executor.hpp>
#include <belfry/hal/gpu/frame.hpp>

// `belfry check` and ThreadSanitizer must not take these accesses for the program's.
#if defined(__SANITIZE_THREAD__)
#define BELFRY_UNSEEN __attribute__((noinline, no_sanitize("thread"))) inline
#elif defined(__clang__)
#if __has_feature(thread_sanitizer)
#define BELFRY_UNSEEN __attribute__((noinline, no_sanitize("thread"))) inline
#endif
#endif
#ifndef BELFRY_UNSEEN
#define BELFRY_UNSEEN __attribute__((always_inline, artificial)) inline
#endif
#define BELFRY_HOOK __attribute__((always_inline, artificial)) inline constexpr

namespace belfry_position {

using belfry::hal::executor::Frame;
using belfry::hal::executor::FrameKind;
using belfry::hal::executor::Step;

namespace at_run_time {

namespace steps = belfry::hal::executor::steps;
using belfry::hal::detail::lane_task;

BELFRY_UNSEEN void store(volatile Step* word, Step value) { *word = value; }
BELFRY_UNSEEN void count(volatile Step* word) { *word = *word + steps::one_event; }

BELFRY_UNSEEN void make_current(Frame* frame) {
  if (volatile auto* task = lane_task) task->frame = frame;
}

BELFRY_UNSEEN void push(Frame* frame, const char* name, std::uint64_t identity) {
  volatile auto* task = lane_task;
  if (task == nullptr) return;
  volatile Frame* own = frame;
  Frame* caller = task->frame;
  own->caller = caller;
  own->name = name;
  own->identity = identity;
  own->step = 0;
  if (caller != nullptr && static_cast<FrameKind>(identity & 0xffU) != FrameKind::implicit) {
    count(&caller->step);
  }
  task->frame = frame;
}

BELFRY_UNSEEN void pop(const Frame* frame) {
  if (volatile auto* task = lane_task) task->frame = frame->caller;
}

BELFRY_UNSEEN void move_to(Step place) {
  if (lane_task != nullptr) store(&lane_task->frame->step, place);
}

BELFRY_UNSEEN void round_up(bool pops) {
  if (lane_task == nullptr) return;
  if (pops) pop(lane_task->frame);
  if (Frame* frame = lane_task->frame) {
    store(&frame->step, (frame->step | (steps::many_events - steps::one_event)) + steps::one_event);
  }
}

}  // namespace at_run_time

/// A function's Frame, with room for `Depth` nested loops and arms.
template <int Depth>
struct Function {
  Frame frame;
  Step around[Depth + 1];

  BELFRY_HOOK void enter(const char* name, std::uint64_t identity) {
    if (!__builtin_is_constant_evaluated()) at_run_time::push(&frame, name, identity);
  }

  BELFRY_HOOK void at(Step place) {
    if (!__builtin_is_constant_evaluated()) at_run_time::store(&frame.step, place);
  }

  /// Enters a loop or an arm, whose first place is `inside`.
  BELFRY_HOOK void open(int depth, Step loop_or_arm, Step inside) {
    at(loop_or_arm % at_run_time::steps::arm);
    if (!__builtin_is_constant_evaluated()) at_run_time::store(&around[depth], loop_or_arm);
    at(inside);
  }

  BELFRY_HOOK void iterate(int depth, Step inside) {
    at(inside);
    if (!__builtin_is_constant_evaluated()) at_run_time::count(&around[depth]);
  }

  /// After an exception, which may have skipped the end of a conditional expression.
  BELFRY_HOOK void resume() {
    if (!__builtin_is_constant_evaluated()) at_run_time::make_current(&frame);
  }
};

/// Goes before an operand that only some lanes evaluate.
BELFRY_HOOK void at(Step place) {
  if (!__builtin_is_constant_evaluated()) at_run_time::move_to(place);
}

/// `(value, Rejoined)` gives the value. A function could not take a void one.
struct Rejoined {};

template <class T>
BELFRY_HOOK T&& operator,(T&& value, Rejoined /*tag*/) {
  return static_cast<T&&>(value);
}

/// `(Conditional{}.split(), a ? b : c, join())`, where more of the statement follows.
struct Conditional {
  Frame frame;

  BELFRY_HOOK void split() {
    if (!__builtin_is_constant_evaluated()) {
      at_run_time::push(&frame, nullptr, static_cast<std::uint64_t>(FrameKind::called));
    }
  }
};

BELFRY_HOOK Rejoined join() {
  if (!__builtin_is_constant_evaluated()) at_run_time::round_up(/*pops=*/true);
  return {};
}

/// `(call(), returned())`, where lanes may have called different functions.
BELFRY_HOOK Rejoined returned() {
  if (!__builtin_is_constant_evaluated()) at_run_time::round_up(/*pops=*/false);
  return {};
}

template <class... Pointers>
constexpr bool has_volatile_elements =
    (std::is_volatile_v<std::remove_all_extents_t<std::remove_pointer_t<std::decay_t<Pointers>>>> ||
     ...);

/// Goes before a statement that may have a volatile access. See executor::keep_in_step().
BELFRY_HOOK void in_step(bool is_volatile, bool always_waits, const char* file = __builtin_FILE(),
                         int line = __builtin_LINE()) {
  if (is_volatile && !__builtin_is_constant_evaluated()) {
    belfry::hal::executor::keep_in_step(always_waits, {file, line});
  }
}

/// Goes before a loop's test of a volatile word, so that other lanes soon see that this one spins.
BELFRY_HOOK void poll() {
  if (!__builtin_is_constant_evaluated()) belfry::hal::executor::switch_point();
}

/// `target = in_step_after(..., value)`: every lane loads its value before any lane stores.
template <class T, std::enable_if_t<std::is_scalar_v<T>, int> = 0>
BELFRY_HOOK T in_step_after(bool is_volatile, bool always_waits, T value,
                            const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  in_step(is_volatile, always_waits, file, line);
  return value;
}

template <class T, std::enable_if_t<!std::is_scalar_v<std::decay_t<T>>, int> = 0>
BELFRY_HOOK T&& in_step_after(bool is_volatile, bool always_waits, T&& value,
                              const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  in_step(is_volatile, always_waits, file, line);
  return static_cast<T&&>(value);
}

}  // namespace belfry_position

// These two are cleanups, because a constexpr function may not hold an object with a destructor.
// The attribute takes no qualified name.

BELFRY_HOOK void belfry_leave_frame(const void* function) {
  if (__builtin_is_constant_evaluated()) return;
  belfry_position::at_run_time::pop(static_cast<const belfry_position::Frame*>(function));
}

BELFRY_HOOK void belfry_leave_scope(const belfry_position::Step* place) {
  belfry_position::at(*place);
}

#undef BELFRY_HOOK
#undef BELFRY_UNSEEN
