// A thread reads its non-blocking get after a fence. The twin calls quiet.
// check: -n 2 => buffer-in-use
#include "pair.hpp"

__global__ void kernel(Pe pe, const long* values) {
  long copy = 0;
  rocshmem_long_get_nbi(&copy, values + threadIdx.x, 1, pe.next);  // here
  if (pe.fixed) {
    rocshmem_quiet();
  } else {
    rocshmem_fence();
  }
  expect(pe, copy == 5);  // here
  rocshmem_quiet();
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  long* values = symmetric<long>(2);
  values[0] = values[1] = 5;
  settle();
  kernel<<<1, 2>>>(pe, values);
  return finish();
}
