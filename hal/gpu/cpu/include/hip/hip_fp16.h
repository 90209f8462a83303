// IEEE half precision.
#pragma once

#include "detail/short_float_functions.h"

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {

using __half = belfry::hal::executor::ShortFloat<10>;
using __half2 = belfry::hal::executor::ShortPair<10>;
using __half_raw = __half::Raw;
using __half2_raw = __half2::Raw;
using half = __half;
using half2 = __half2;

BELFRY_SHORT_FLOAT_FUNCTIONS(__half, __half2, half, double)

inline __half __float2half_rn(float value) { return value; }
inline __half __float2half_rz(float value) { return {value, belfry::hal::Rounding::rz}; }
inline __half __float2half_rd(float value) { return {value, belfry::hal::Rounding::rd}; }
inline __half __float2half_ru(float value) { return {value, belfry::hal::Rounding::ru}; }
inline __half2 make_half2(__half low, __half high) { return {low, high}; }
inline __half2 __float2half2_rn(float both) { return {both, both}; }
inline __half2 __floats2half2_rn(float low, float high) { return {low, high}; }

inline __half __hmax_nan(__half a, __half b) {
  return __hisnan(a) ? a : __hisnan(b) ? b : __hmax(a, b);
}

inline __half __hmin_nan(__half a, __half b) {
  return __hisnan(a) ? a : __hisnan(b) ? b : __hmin(a, b);
}

BELFRY_SHORT_BINARY(__half, __half2, __hadd_sat, __hadd2_sat, __saturatef(a + b))
BELFRY_SHORT_BINARY(__half, __half2, __hsub_sat, __hsub2_sat, __saturatef(a - b))
BELFRY_SHORT_BINARY(__half, __half2, __hmul_sat, __hmul2_sat, __saturatef(__hmul(a, b)))
inline __half __hfma_sat(__half a, __half b, __half c) { return __saturatef(__hfma(a, b, c)); }

inline __half2 __hfma2_sat(__half2 a, __half2 b, __half2 c) {
  return {__hfma_sat(a.x, b.x, c.x), __hfma_sat(a.y, b.y, c.y)};
}

// AMD's functions ignore their suffix: they truncate to an integer, and round to the nearest half.
#define BELFRY_HALF_CONVERSION(word, Integer, mode)                                           \
  inline Integer __half2##word##_##mode(__half value) { return static_cast<Integer>(value); } \
  inline __half __##word##2half_##mode(Integer value) { return value; }
#define BELFRY_HALF_CONVERSIONS(word, Integer) \
  BELFRY_HALF_CONVERSION(word, Integer, rn)    \
  BELFRY_HALF_CONVERSION(word, Integer, rz)    \
  BELFRY_HALF_CONVERSION(word, Integer, rd)    \
  BELFRY_HALF_CONVERSION(word, Integer, ru)
BELFRY_HALF_CONVERSIONS(short, short)
BELFRY_HALF_CONVERSIONS(ushort, unsigned short)
BELFRY_HALF_CONVERSIONS(int, int)
BELFRY_HALF_CONVERSIONS(uint, unsigned)
BELFRY_HALF_CONVERSIONS(ll, long long)
BELFRY_HALF_CONVERSIONS(ull, unsigned long long)
#undef BELFRY_HALF_CONVERSIONS
#undef BELFRY_HALF_CONVERSION

}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)
