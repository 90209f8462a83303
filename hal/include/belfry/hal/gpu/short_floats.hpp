// Names the platform's 16-bit floating-point types. A GPU's are not defined, because their headers
// are slow to compile. Code that uses one has included <hip/hip_fp16.h> or <hip/hip_bf16.h>.
#pragma once

#include <belfry/hal/base/platform.hpp>

// NOLINTBEGIN(readability-identifier-naming)
#if defined(__HIP__)
struct __half;
struct __hip_bfloat16;
struct hip_bfloat16;
#elif defined(BELFRY_NVCC)
struct __half;
struct __nv_bfloat16;
#else
#include <hip/detail/short_float.h>
#endif
// NOLINTEND(readability-identifier-naming)

namespace belfry::hal {
inline namespace BELFRY_PLATFORM {

#if defined(__HIP__)
using Half = __half;
#if __has_include(<hip/hip_bf16.h>)
using Bfloat16 = __hip_bfloat16;
#else
using Bfloat16 = hip_bfloat16;
#endif
#elif defined(BELFRY_NVCC)
using Half = __half;
using Bfloat16 = __nv_bfloat16;
#else
using Half = executor::ShortFloat<10>;
using Bfloat16 = executor::ShortFloat<7>;
#endif

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
