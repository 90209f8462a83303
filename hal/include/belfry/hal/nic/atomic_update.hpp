#pragma once

#include <cstdint>

#include <belfry/hal/base/platform.hpp>

namespace belfry::hal {

/// Any atomic that a NIC can be asked for, in its masked form.
struct AtomicUpdate {
  bool adds = false;  ///< True for a fetch-add, false for a compare-swap.
  std::uint8_t bytes = 0;
  std::uint64_t value = 0;
  std::uint64_t boundary = 0;  ///< The bits out of which an add does not carry.
  std::uint64_t compare = 0;
  std::uint64_t swap_mask = 0;
  std::uint64_t compare_mask = 0;

  [[nodiscard]] BELFRY_HD std::uint64_t applied_to(std::uint64_t old) const {
    // Add with the boundary bits cleared, so that no carry leaves them. Then XOR those bits in.
    if (adds) return ((old & ~boundary) + (value & ~boundary)) ^ ((old ^ value) & boundary);
    if (((old ^ compare) & compare_mask) != 0) return old;
    return (old & ~swap_mask) | (value & swap_mask);
  }
};

}  // namespace belfry::hal
