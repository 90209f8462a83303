// The host's quiet does not complete a kernel's put before the PEs sync. The twin uses the host's
// barrier, which does.
// check: -n 2 => missing-order
#include "pair.hpp"

__global__ void kernel(Pe pe, int* inbox) {
  rocshmem_int_p(inbox, 7, pe.next);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>();
  kernel<<<1, 1>>>(pe, inbox);
  must(hipDeviceSynchronize());
  rocshmem_quiet();
  if (pe.fixed) {
    rocshmem_barrier_all();
  } else {
    rocshmem_sync_all();
  }
  expect(pe, *inbox == 7);  // here
  return finish();
}
