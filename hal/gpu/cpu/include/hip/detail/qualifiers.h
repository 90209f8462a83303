// HIP's function and variable qualifiers. Under `belfry cc` six of them leave markers in the
// preprocessed text for the rewriter.
#pragma once

#include "dialect.h"

#define __HIP_PLATFORM_BELFRY_CPU__ 1

#ifdef BELFRY_CC_REWRITE
#define __global__ __belfry_global__
#define __device__ __belfry_device__
#define __constant__ __belfry_constant__
#define __managed__ __belfry_managed__
#define __shared__ __belfry_shared__
#define __launch_bounds__(...) __attribute__((__belfry_launch_bounds__(__VA_ARGS__)))
#else
#define __global__
#define __device__
#define __constant__
#define __managed__
#define __shared__ _Pragma("GCC error \"__shared__ needs rewriting: compile with belfry cc\"")
#define __launch_bounds__(...)
#endif

// In CUDA source, `belfry cc` has made it a marker too.
#ifndef __host__
#define __host__
#endif
#define __forceinline__ inline __attribute__((always_inline))
// Empty, because the standard library writes __attribute__((__noinline__)).
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))

#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
