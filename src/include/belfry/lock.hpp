// Locks among the PEs of a context's team, for kernels and host threads. A lock is a symmetric long
// that starts as 0 on every PE, and is used through contexts of one team.
#pragma once

#include <cstdint>

#include <belfry/context.hpp>

namespace belfry {
namespace detail {
inline namespace BELFRY_PLATFORM {

/// A ticket lock, because a queue of waiters that is linked through the word would have room
/// for only one waiter a PE. One PE's copy holds the state:
///
///   low half    callers that hold it or wait     raised by each of them, lowered by the holder
///   high half   turns that have ended            raised by the holder; may wrap
class LockWord {
 public:
  BELFRY_HD LockWord(Context context, long* lock)
      : context_(context), word_(reinterpret_cast<std::uint64_t*>(lock)) {
    static_assert(sizeof(long) == sizeof(std::uint64_t));
    const SideState& side = *context.state().side;
    // Locks are spread over the PEs by their offset, scrambled since allocations are aligned.
    const std::uint64_t offset = resolve(side, lock, sizeof *lock, side.my_pe).place.offset;
    home_ = static_cast<int>((offset * 0x9e3779b97f4a7c15 >> 32) % context.n_pes(context.team()));
  }

  /// How many callers hold it or wait for it.
  [[nodiscard]] BELFRY_HD std::uint32_t callers() const { return callers_in(read()); }

  BELFRY_HD void acquire() const {
    std::uint64_t seen = context_.atomic_fetch_add(word_, 1, home_);
    const std::uint32_t my_turn = turns_in(seen) + callers_in(seen);
    for (std::uint32_t attempt = 0; turns_in(seen) != my_turn; seen = read()) {
      // Those far back ask less often, which leaves the word to the holder and the next in line.
      for (std::uint32_t ahead = my_turn - turns_in(seen); ahead != 0; --ahead) {
        hal::keep_waiting(alarm(), attempt++);
      }
    }
  }

  [[nodiscard]] BELFRY_HD bool try_acquire() const {
    const std::uint64_t seen = read();
    return polled(*context_.state().side,
                  callers_in(seen) == 0 &&
                      context_.atomic_compare_swap(word_, seen, seen + 1, home_) == seen);
  }

  BELFRY_HD void release() const {
    constexpr std::uint64_t one_turn_more_one_caller_fewer = (std::uint64_t{1} << 32) - 1;
    if (callers_in(context_.atomic_fetch_add(word_, one_turn_more_one_caller_fewer, home_)) == 0) {
      fail(alarm(), ErrorCode::not_locked, address_of(word_));
    }
  }

 private:
  BELFRY_HD static std::uint32_t callers_in(std::uint64_t word) {
    return static_cast<std::uint32_t>(word);
  }
  BELFRY_HD static std::uint32_t turns_in(std::uint64_t word) {
    return static_cast<std::uint32_t>(word >> 32);
  }
  [[nodiscard]] BELFRY_HD std::uint64_t read() const { return context_.atomic_fetch(word_, home_); }
  [[nodiscard]] BELFRY_HD const hal::ErrorChannel& alarm() const {
    return context_.state().side->errors;
  }

  Context context_;
  std::uint64_t* word_;
  int home_;
};

}  // namespace BELFRY_PLATFORM
}  // namespace detail

inline namespace BELFRY_PLATFORM {

// NOLINTBEGIN(readability-non-const-parameter): the check does not follow `lock` into LockWord.

/// Returns once the caller, a thread or a whole group, holds the lock. Callers get it in the order
/// in which they asked. Two lanes of a wave must not ask for one lock at once: where lanes run in
/// lockstep, the one that got it would wait for the other.
template <class Group>
BELFRY_HD void set_lock(BasicContext<Group> context, long* lock) {
  const hal::Announced call(Group::callers, [&] {
    return detail::lock_call(context.state(), detail::CallKind::lock, lock);
  });
  detail::once<Group>([&] { detail::LockWord(context.thread(), lock).acquire(); });
}

/// Takes the lock if nobody holds it or waits for it, and says whether it did.
template <class Group>
[[nodiscard]] BELFRY_HD bool try_lock(BasicContext<Group> context, long* lock) {
  hal::Announced call(Group::callers, [&] {
    return detail::lock_call(context.state(), detail::CallKind::try_lock, lock);
  });
  return call.gives(
      detail::once<Group>([&] { return detail::LockWord(context.thread(), lock).try_acquire(); }));
}

/// Completes the context's operations, then passes the lock on.
template <class Group>
BELFRY_HD void clear_lock(BasicContext<Group> context, long* lock) {
  const hal::Announced call(Group::callers, [&] {
    return detail::lock_call(context.state(), detail::CallKind::unlock, lock);
  });
  context.quiet();
  detail::once<Group>([&] { detail::LockWord(context.thread(), lock).release(); });
}

// NOLINTEND(readability-non-const-parameter)

}  // namespace BELFRY_PLATFORM
}  // namespace belfry
