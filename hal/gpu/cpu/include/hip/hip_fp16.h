// IEEE half precision.
#pragma once

#include "detail/short_float.h"

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {

using __half = belfry::hal::executor::ShortFloat<10>;
using __half2 = belfry::hal::executor::ShortPair<10>;
using half = __half;
using half2 = __half2;

BELFRY_SHORT_FLOAT_FUNCTIONS(__half, __half2)

inline __half __float2half(float value) { return value; }
inline __half __float2half_rn(float value) { return value; }
inline __half __int2half_rn(int value) { return value; }
inline float __half2float(__half value) { return value; }
inline __half __ushort_as_half(unsigned short bits) { return __half::from_bits(bits); }

inline unsigned short __half_as_ushort(__half value) {
  return belfry::hal::executor::same_bits<unsigned short>(value);
}

inline __half2 make_half2(__half low, __half high) { return {low, high}; }
inline __half2 __halves2half2(__half low, __half high) { return {low, high}; }
inline __half2 __half2half2(__half both) { return {both, both}; }
inline __half2 __float2half2_rn(float both) { return {both, both}; }
inline __half2 __floats2half2_rn(float low, float high) { return {low, high}; }
inline __half2 __float22half2_rn(float2 pair) { return {pair.x, pair.y}; }
inline float2 __half22float2(__half2 pair) { return {pair.x, pair.y}; }
inline __half __low2half(__half2 pair) { return pair.x; }
inline __half __high2half(__half2 pair) { return pair.y; }

}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)
