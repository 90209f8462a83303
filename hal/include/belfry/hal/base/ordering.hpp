// What a program's atomic or fence promises, and to whom.
#pragma once

#include <cstdint>

namespace belfry::hal {

/// The threads that an atomic or a fence synchronises with, narrowest first.
enum class MemoryScope : std::uint8_t { thread, wave, work_group, device, system };

struct Ordering {
  /// One of the __ATOMIC_* constants.
  std::uint8_t order = __ATOMIC_RELAXED;
  MemoryScope scope = MemoryScope::system;

  [[nodiscard]] constexpr bool releases() const {
    return order == __ATOMIC_RELEASE || order == __ATOMIC_ACQ_REL || order == __ATOMIC_SEQ_CST;
  }
  [[nodiscard]] constexpr bool acquires() const {
    return order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE;
  }
  constexpr bool operator==(const Ordering& other) const {
    return order == other.order && scope == other.scope;
  }
};

}  // namespace belfry::hal
