// IEEE half precision.
#pragma once

#include "detail/short_float_functions.h"

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {
inline namespace BELFRY_DIALECT {

using __half = belfry::hal::executor::ShortFloat<10>;
using __half2 = belfry::hal::executor::ShortPair<10>;
using __half_raw = __half::Raw;
using __half2_raw = __half2::Raw;
using half = __half;
using half2 = __half2;

BELFRY_SHORT_FLOAT_FUNCTIONS(__half, __half2, half, double)
BELFRY_SHORT_CONVERSIONS(__half, __half2, half)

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

}  // namespace BELFRY_DIALECT
}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)
