// Thread 0 calls quiet before the barrier that follows another wave's get, so the quiet need not
// cover it. The twin has a barrier before the quiet too.
// check: -n 2 --wave 32 => buffer-in-use
#include "pair.hpp"

__global__ void kernel(Pe pe, const int* value) {
  __shared__ int copy;
  if (threadIdx.x == 32) rocshmem_int_get_nbi(&copy, value, 1, pe.next);  // here
  if (pe.fixed) __syncthreads();
  if (threadIdx.x == 0) rocshmem_quiet();
  __syncthreads();
  expect(pe, copy == 5);  // here
  if (threadIdx.x == 32) rocshmem_quiet();
  __syncthreads();
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* value = symmetric<int>();
  *value = 5;
  settle();
  kernel<<<1, 64>>>(pe, value);
  return finish();
}
