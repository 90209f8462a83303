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
