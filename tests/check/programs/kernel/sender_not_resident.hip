// The waiting block holds the GPU's only place, so the sending block never starts. In the twin the
// first block sends.
// check: -n 2 --resident-blocks 1 => hang
#include "pair.hpp"

__global__ void kernel(Pe pe, int* flag) {
  if (blockIdx.x == (pe.fixed ? 0 : 1)) {
    rocshmem_int_atomic_set(flag, 1, pe.next);
  } else {
    rocshmem_int_wait_until(flag, ROCSHMEM_CMP_EQ, 1);  // here
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* flag = symmetric<int>();
  kernel<<<2, 1>>>(pe, flag);
  settle();
  expect(pe, *flag == 1);
  return finish();
}
