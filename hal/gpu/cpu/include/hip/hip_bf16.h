// bfloat16, with the names that follow CUDA's.
#pragma once

#include "detail/short_float_functions.h"

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {

using __hip_bfloat16 = belfry::hal::executor::ShortFloat<7>;
using __hip_bfloat162 = belfry::hal::executor::ShortPair<7>;
using __hip_bfloat16_raw = __hip_bfloat16::Raw;
using __hip_bfloat162_raw = __hip_bfloat162::Raw;

// As on AMD GPUs, __hfma rounds to a float first.
BELFRY_SHORT_FLOAT_FUNCTIONS(__hip_bfloat16, __hip_bfloat162, bfloat16, float)

inline __hip_bfloat16 __double2bfloat16(double value) { return value; }

}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)
