// Block 1 reads the result of a reduction that block 0 is making. In the twin block 0 reads it.
// check: -n 2 => race
#include "pair.hpp"

__global__ void kernel(Pe pe, int* total, const int* part) {
  const rocshmem_ctx_t context = ROCSHMEM_CTX_DEFAULT;
  if (blockIdx.x == 0) {
    rocshmem_ctx_int_sum_reduce_wg(context, ROCSHMEM_TEAM_WORLD, total, part, 1);  // here
  }
  __syncthreads();
  if (blockIdx.x == (pe.fixed ? 0 : 1)) expect(pe, *total == 6);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* total = symmetric<int>();
  int* part = symmetric<int>();
  *part = 3;
  kernel<<<2, 4>>>(pe, total, part);
  return finish();
}
