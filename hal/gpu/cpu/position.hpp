// Comparing the positions of lanes. <belfry/hal/gpu/frame.hpp> says what a position is.
#pragma once

#include <cstdint>

#include <belfry/hal/gpu/frame.hpp>

namespace belfry::hal::executor {

enum class Progress : std::uint8_t {
  behind,  ///< It may yet reach the other position.
  /// Behind, in an arm of a branch, and the other position is where the arms have joined. So the
  /// lane is not waiting for anything that the other does there.
  joining,
  level,
  elsewhere,  ///< It is past the other position, or in an arm or a callee that bypasses it.
};

/// Where the lane whose innermost frame is `own` stands against `other`. Null: outside all frames.
Progress progress_against(const Frame* own, const Frame* other);

/// Whether a load that the lane makes now may be part of a poll: it is in a loop that may repeat
/// until the value changes, or such a loop follows. Gives true if the position is not known.
bool may_be_polling(const Frame* frame);

}  // namespace belfry::hal::executor
