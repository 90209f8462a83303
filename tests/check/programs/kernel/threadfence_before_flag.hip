// A __threadfence_system does not order a put before its flag. The twin uses rocSHMEM's fence.
// check: -n 2 => missing-order
#include "pair.hpp"

__global__ void kernel(Pe pe, int* inbox, int* flag) {
  rocshmem_int_p(inbox, 7, pe.next);  // here
  if (pe.fixed) {
    rocshmem_fence();
  } else {
    __threadfence_system();
  }
  rocshmem_int_atomic_set(flag, 1, pe.next);
  rocshmem_int_wait_until(flag, ROCSHMEM_CMP_EQ, 1);
  expect(pe, *inbox == 7);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>();
  int* flag = symmetric<int>();
  kernel<<<1, 1>>>(pe, inbox, flag);
  return finish();
}
