// No profiler can attach to the CPU executor, and without one these calls do nothing.
#pragma once

#include "cuda_runtime_api.h"

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {

inline cudaError_t cudaProfilerStart() { return cudaSuccess; }
inline cudaError_t cudaProfilerStop() { return cudaSuccess; }

}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)
