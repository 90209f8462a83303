// The runtime's headers that NVSHMEM's own bring in, and that its programs therefore leave out.
// Where the platform is AMD's, they are HIP's.
#pragma once

#include <belfry/hal/base/platform.hpp>

// These come first, because on the CPU executor a file's first header decides that it is CUDA.
#if !defined(__HIP__)
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#endif

#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#if __has_include(<hip/hip_bf16.h>)
#include <hip/hip_bf16.h>
#else
#include <hip/hip_bfloat16.h>
#endif
