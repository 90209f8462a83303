#pragma once

#include <hip/hip_runtime.h>

/// Both translation units must agree on this variable.
inline __device__ int* header_slot() {
  __shared__ int slot;
  return &slot;
}

__device__ int* header_slot_from_other_unit();
