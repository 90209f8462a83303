// Thread 0 fences before the block's barrier, so the other wave's puts may follow the flag. The
// twin fences after it.
// check: -n 2 --wave 32 => missing-order
#include "pair.hpp"

__global__ void send(Pe pe, int* inbox, int* flag) {
  rocshmem_int_p(&inbox[threadIdx.x], 7, 1);  // here
  if (threadIdx.x == 0 && !pe.fixed) rocshmem_fence();
  __syncthreads();
  if (threadIdx.x == 0 && pe.fixed) rocshmem_fence();
  if (threadIdx.x == 0) rocshmem_int_atomic_set(flag, 1, 1);
}

__global__ void receive(Pe pe, const int* inbox, int* flag) {
  rocshmem_int_wait_until(flag, ROCSHMEM_CMP_EQ, 1);
  expect(pe, inbox[40] == 7);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(64);
  int* flag = symmetric<int>();
  if (pe.me == 0) send<<<1, 64>>>(pe, inbox, flag);
  if (pe.me == 1) receive<<<1, 1>>>(pe, inbox, flag);
  return finish();
}
