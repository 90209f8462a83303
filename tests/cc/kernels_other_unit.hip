#include "tests/cc/kernels.hpp"

__device__ int* header_slot_from_other_unit() { return header_slot(); }
