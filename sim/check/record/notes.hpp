#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include <belfry/hal/gpu/executor.hpp>

#include "hal/base/scheduler.hpp"
#include "sim/check/record/reporter.hpp"

namespace belfry::sim::check {

inline std::uint64_t number_of(const volatile void* address) {
  return reinterpret_cast<std::uintptr_t>(address);
}

template <class T>
std::span<const std::byte> bytes_of(const T& object) {
  return std::as_bytes(std::span(&object, 1));
}

/// The linker may give the reporter the program's instrumented copies of templates. While one of
/// these lives, the hooks in those do nothing.
class Reporter::Busy {
  hal::OwnCalls own_;
  hal::executor::NoPreemption stay_;
};

/// What a PE keeps for each of its threads and lanes.
struct Reporter::Notes {
  struct Range {
    std::uint64_t start = 0;
    std::uint64_t end = 0;

    [[nodiscard]] bool overlaps(std::uint64_t at, std::uint64_t bytes) const {
      return at < end && at + bytes > start;
    }
  };

  struct Load {
    std::uint64_t address = 0;
    std::uint64_t value = 0;

    /// When it was last reported, and with which order and scope.
    std::uint64_t activity = 0;
    hal::Ordering ordering{};

    bool operator==(const Load& other) const {
      return address == other.address && value == other.value;
    }
  };

  struct Refinement {
    hal::WordUpdate::Type type;
    const void* result;
  };

  /// A loop whose state comes round again cannot end by itself. One that counts may.
  enum class Loop : std::uint8_t { unknown, cycles, moves };

  void note_state(std::uint64_t digest, std::size_t enough) {
    if (std::ranges::find(states, digest) != states.end()) {
      loop = Loop::cycles;
    } else if (states.size() == enough) {
      loop = Loop::moves;
    }
    states.push_back(digest);
  }

  /// Whether nothing can come between the thread and these bytes.
  [[nodiscard]] bool is_private(std::uint64_t address, std::uint64_t bytes) const {
    return stack.overlaps(address, 1) && !lent.overlaps(address, bytes);
  }

  [[nodiscard]] hal::Ordering ordering(int order) const {
    return {static_cast<std::uint8_t>(order), scope};  // Above the low byte are hints.
  }

  std::uint32_t id = 0;
  std::uint32_t device = 0;  ///< A stream's.
  hal::MemoryScope scope = hal::MemoryScope::system;
  Range stack;
  Range lent;  ///< Covers the parts of the stack that non-blocking calls or other threads may have.
  /// A stream's. Its lanes share them, but only for the executor's own ends.
  std::vector<Range> thread_locals;
  /// For a stream: the bytes that its lanes' last store replaced.
  std::vector<std::byte> overwritten;
  bool has_lent = false;  ///< It has given any memory to such a call.
  std::uint32_t accesses = 0;

  // The call under way.
  hal::Callers callers = hal::Callers::thread;
  bool leads = false;
  hal::Call::Kind kind = hal::Call::Kind::other;
  hal::WordUpdate update;
  std::uint64_t target = 0;  ///< Its PE plus one.
  /// The one word that it gets, as a loop may do to poll.
  hal::Extent polled;
  std::uint32_t site = 0;
  std::optional<Refinement> refinement;
  std::optional<Load> missed;

  // Since it last did anything but load.
  std::array<Load, 8> loads{};
  std::uint32_t load_count = 0;
  std::uint64_t steps = 0;
  std::uint64_t activity = 0;
  bool spinning = false;
  std::optional<hal::Ordering> fence_in_spin;

  // Since anything last happened in the job.
  Loop loop = Loop::unknown;
  std::vector<std::uint64_t> states;
  std::uint64_t moving_steps = 0;  ///< The channel's count at that time.
};

}  // namespace belfry::sim::check
