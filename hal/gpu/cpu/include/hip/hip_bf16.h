// bfloat16, with the names that follow CUDA's.
#pragma once

#include "detail/short_float.h"

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {

using __hip_bfloat16 = belfry::hal::executor::ShortFloat<7>;
using __hip_bfloat162 = belfry::hal::executor::ShortPair<7>;

BELFRY_SHORT_FLOAT_FUNCTIONS(__hip_bfloat16, __hip_bfloat162)

inline __hip_bfloat16 __float2bfloat16(float value) { return value; }
inline __hip_bfloat16 __double2bfloat16(double value) { return value; }
inline float __bfloat162float(__hip_bfloat16 value) { return value; }

inline __hip_bfloat16 __ushort_as_bfloat16(unsigned short bits) {
  return __hip_bfloat16::from_bits(bits);
}

inline unsigned short __bfloat16_as_ushort(__hip_bfloat16 value) {
  return belfry::hal::executor::same_bits<unsigned short>(value);
}

inline __hip_bfloat162 __halves2bfloat162(__hip_bfloat16 low, __hip_bfloat16 high) {
  return {low, high};
}

inline __hip_bfloat162 __bfloat162bfloat162(__hip_bfloat16 both) { return {both, both}; }
inline __hip_bfloat162 __float22bfloat162_rn(float2 pair) { return {pair.x, pair.y}; }
inline float2 __bfloat1622float2(__hip_bfloat162 pair) { return {pair.x, pair.y}; }
inline __hip_bfloat16 __low2bfloat16(__hip_bfloat162 pair) { return pair.x; }
inline __hip_bfloat16 __high2bfloat16(__hip_bfloat162 pair) { return pair.y; }

}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)
