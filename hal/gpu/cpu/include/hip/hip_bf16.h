// bfloat16, with the names that follow CUDA's.
#pragma once

#include "detail/short_float_functions.h"

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {
inline namespace BELFRY_DIALECT {

using __hip_bfloat16 = belfry::hal::executor::ShortFloat<7>;
using __hip_bfloat162 = belfry::hal::executor::ShortPair<7>;
using __hip_bfloat16_raw = __hip_bfloat16::Raw;
using __hip_bfloat162_raw = __hip_bfloat162::Raw;

// On AMD's GPUs, __hfma rounds to a float first.
BELFRY_SHORT_FLOAT_FUNCTIONS(__hip_bfloat16, __hip_bfloat162, bfloat16,
                             BELFRY_HIP_OR_CUDA(float, double))

inline __hip_bfloat16 __double2bfloat16(double value) { return value; }

}  // namespace BELFRY_DIALECT
}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)
