// The end of a kernel does not complete its put, so the next kernel's may land first. In the twin
// the second starts with a fence.
// check: -n 2 => missing-order
#include "pair.hpp"

__global__ void first(Pe pe, int* state) {
  rocshmem_int_p(state, 1, pe.next);  // here
}

__global__ void second(Pe pe, int* state) {
  if (pe.fixed) rocshmem_fence();
  rocshmem_int_p(state, 2, pe.next);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* state = symmetric<int>();
  first<<<1, 1>>>(pe, state);
  second<<<1, 1>>>(pe, state);
  settle();
  expect(pe, *state == 2);
  return finish();
}
