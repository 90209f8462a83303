// A hand-made grid barrier counts blocks but spins until it has seen every thread. The twin waits
// for the blocks.
// check: -n 2 => probable-hang
#include "pair.hpp"

__device__ unsigned arrived;

__global__ void kernel(Pe pe, int* inbox) {
  if (threadIdx.x != 0) return;
  atomicAdd(&arrived, 1U);
  const unsigned wanted = pe.fixed ? gridDim.x : gridDim.x * blockDim.x;
  const volatile unsigned* count = &arrived;
  unsigned seen = 0;
  while (seen < wanted) seen = *count;  // here
  rocshmem_int_p(&inbox[blockIdx.x], 7, pe.next);
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(2);
  kernel<<<2, 2>>>(pe, inbox);
  settle();
  expect(pe, inbox[0] == 7 && inbox[1] == 7);
  return finish();
}
