// HIP on the CPU executor. docs/hip.md lists what it covers.
#pragma once

// HIP's own header brings these in, and programs rely on that.
// NOLINTBEGIN(modernize-deprecated-headers)
#include <assert.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
// NOLINTEND(modernize-deprecated-headers)

#include <algorithm>

#include "detail/assembly_targets.h"
#include "detail/atomics.h"
#include "detail/conversions.h"
#include "detail/integer_math.h"
#include "detail/intrinsics.h"
#include "detail/math.h"
#include "detail/rewrite_targets.h"
#include "detail/wave.h"
#include "hip_runtime_api.h"
#include "hip_vector_types.h"
#include "library_types.h"

using belfry::hal::executor::blockDim;
using belfry::hal::executor::blockIdx;
using belfry::hal::executor::gridDim;
using belfry::hal::executor::threadIdx;
using belfry::hal::executor::warpSize;

// NOLINTBEGIN(readability-identifier-naming)
#define hipThreadIdx_x (::threadIdx.x)
#define hipThreadIdx_y (::threadIdx.y)
#define hipThreadIdx_z (::threadIdx.z)
#define hipBlockIdx_x (::blockIdx.x)
#define hipBlockIdx_y (::blockIdx.y)
#define hipBlockIdx_z (::blockIdx.z)
#define hipBlockDim_x (::blockDim.x)
#define hipBlockDim_y (::blockDim.y)
#define hipBlockDim_z (::blockDim.z)
#define hipGridDim_x (::gridDim.x)
#define hipGridDim_y (::gridDim.y)
#define hipGridDim_z (::gridDim.z)
// NOLINTEND(readability-identifier-naming)
