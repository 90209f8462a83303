#pragma once

#include "cuda_fp16.h"
#include "hip/hip_bf16.h"

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {
inline namespace BELFRY_DIALECT {

using __nv_bfloat16 = __hip_bfloat16;
using __nv_bfloat162 = __hip_bfloat162;
using __nv_bfloat16_raw = __hip_bfloat16_raw;
using __nv_bfloat162_raw = __hip_bfloat162_raw;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

BELFRY_SHORT_CONVERSIONS(__nv_bfloat16, __nv_bfloat162, bfloat16)

}  // namespace BELFRY_DIALECT
}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)
