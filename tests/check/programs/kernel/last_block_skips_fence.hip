// The last block to finish sends the flag, but the kernel's own counter does not order the blocks'
// puts before it. The twin fences first.
// check: -n 2 => missing-order
#include "pair.hpp"

__device__ unsigned finished;

__global__ void send(Pe pe, int* inbox, int* flag) {
  rocshmem_int_p(&inbox[blockIdx.x], 7, 1);  // here
  __threadfence();
  if (atomicAdd(&finished, 1U) != gridDim.x - 1) return;
  __threadfence();
  if (pe.fixed) rocshmem_fence();
  rocshmem_int_atomic_set(flag, 1, 1);
}

__global__ void receive(Pe pe, const int* inbox, int* flag) {
  rocshmem_int_wait_until(flag, ROCSHMEM_CMP_EQ, 1);
  expect(pe, inbox[threadIdx.x] == 7);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(3);
  int* flag = symmetric<int>();
  if (pe.me == 0) send<<<3, 1>>>(pe, inbox, flag);
  if (pe.me == 1) receive<<<1, 3>>>(pe, inbox, flag);
  return finish();
}
