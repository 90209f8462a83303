#include "tests/cc/kernels.hpp"

__device__ int* header_slot_from_other_unit() { return header_slot(); }

__device__ int other_units_table[] = {1, 2, 3};
static_assert(sizeof other_units_table == 3 * sizeof(int));
__device__ int* const into_other_units_table = other_units_table + 1;

__global__ void other_units_kernel() {
  ++in_both_units;
  ++*into_other_units_table;
}
