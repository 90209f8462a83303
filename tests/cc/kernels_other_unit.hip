#include "tests/cc/kernels.hpp"

__device__ int* header_slot_from_other_unit() { return header_slot(); }

__device__ int other_units_table[] = {1, 2, 3};

__global__ void other_units_kernel() {
  ++in_both_units;
  ++other_units_table[1];
}
