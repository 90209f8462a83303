// What a wait can tell the CPU executor about its end, so that it need not be polled until then.
#pragma once

#include <cstdint>

#include <belfry/hal/base/platform.hpp>
#include <belfry/hal/base/task.hpp>

namespace belfry::hal {

/// Something that must happen before a wait can end. It is only a hint: a GPU ignores it, and the
/// executor may run the lane sooner.
struct Watch {
  enum class Kind : std::uint8_t { anything, over, nothing, change, count, vacancy };

  /// Any poll may succeed.
  BELFRY_HD static constexpr Watch anything() { return {Kind::anything, 0, nullptr, 0, 0}; }
  /// It has happened since the last poll.
  BELFRY_HD static constexpr Watch over() { return {Kind::over, 0, nullptr, 0, 0}; }
  /// For a lane that waits only to keep in step with its `peers`.
  BELFRY_HD static constexpr Watch nothing() { return {Kind::nothing, 0, nullptr, 0, 0}; }
  /// The word must come to differ from `seen`.
  template <class Word>
  BELFRY_HD static constexpr Watch change(const Word* word, Word seen) {
    return {Kind::change, sizeof(Word), word, seen, 0};
  }
  /// The counter, which only grows and may wrap, must reach `least`. Somebody else must raise it.
  BELFRY_HD static constexpr Watch count(const std::uint64_t* counter, std::uint64_t least) {
    return {Kind::count, sizeof least, counter, least, 0};
  }
  /// The lane competes for one of `count` things, a power of two. Each is free while its word of
  /// `taken` is 0, and the word after those says which is tried next.
  BELFRY_HD static constexpr Watch vacancy(const std::uint32_t* taken, std::uint32_t count) {
    return {Kind::vacancy, sizeof count, taken, count, 0};
  }

  [[nodiscard]] BELFRY_HD constexpr Watch in_step_with(std::uint64_t lanes) const {
    return {kind, bytes, word, value, lanes};
  }

  Kind kind;
  std::uint8_t bytes;
  const void* word;
  std::uint64_t value;
  /// Lanes of the wave that go round the wait's loop together. If one goes on, all do.
  std::uint64_t peers;
};

/// On the host's processor: false if a Watch is not worth working out. Only a seed uses them, and
/// it hands its scheduler down to every lane.
[[gnu::always_inline]] inline bool heeds_watches() {
  return detail::lane_task != nullptr && detail::lane_task->scheduler != nullptr;
}

namespace executor {

/// pause(), for a wait that knows what it needs.
void pause(std::uint32_t attempt, const Watch& watch);

}  // namespace executor
}  // namespace belfry::hal
