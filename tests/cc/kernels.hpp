#pragma once

#include <hip/hip_runtime.h>

/// Both translation units must agree on this variable.
inline __device__ int* header_slot() {
  __shared__ int slot;
  return &slot;
}

__device__ int* header_slot_from_other_unit();

extern __device__ int other_units_table[];
extern __device__ int* const into_other_units_table;
inline __device__ int in_both_units = 7;

/// Adds one to `in_both_units` and to the second member of `other_units_table`.
__global__ void other_units_kernel();
