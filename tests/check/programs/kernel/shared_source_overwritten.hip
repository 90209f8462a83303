// A block refills shared memory that a non-blocking put may still be reading. The twin calls quiet
// before the block's barrier.
// check: -n 2 => buffer-in-use
#include "pair.hpp"

__global__ void kernel(Pe pe, int* inbox) {
  __shared__ int tile[4];
  tile[threadIdx.x] = 7;
  __syncthreads();
  rocshmem_int_put_nbi_wg(inbox, tile, 4, pe.next);  // here
  __syncthreads();
  if (pe.fixed && threadIdx.x == 0) rocshmem_quiet();
  __syncthreads();
  tile[threadIdx.x] = 0;  // here
  __syncthreads();
  if (threadIdx.x == 0) rocshmem_quiet();
  __syncthreads();
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(4);
  kernel<<<1, 4>>>(pe, inbox);
  settle();
  expect(pe, inbox[3] == 7);
  return finish();
}
