// Whether this file is HIP or CUDA, which differ in a few results and types. The first header that
// a file includes decides. What differs is in an inline namespace named after the dialect, so one
// program may have files of both.
#pragma once

#ifdef BELFRY_CUDA_SOURCE
#define BELFRY_DIALECT belfry_as_cuda
#define BELFRY_HIP_OR_CUDA(in_hip, in_cuda) in_cuda
#else
#define BELFRY_DIALECT belfry_as_hip
#define BELFRY_HIP_OR_CUDA(in_hip, in_cuda) in_hip
#endif

namespace belfry::hal::executor {
inline namespace BELFRY_DIALECT {

inline constexpr bool is_cuda = BELFRY_HIP_OR_CUDA(false, true);

}  // namespace BELFRY_DIALECT
}  // namespace belfry::hal::executor
