// The program has no race, but fails unless the kernels draw tickets in the order of their PEs. The
// twin accepts any order.
// check: -n 3 => failure
#include "pair.hpp"

__global__ void kernel(int* ticket, int* next) { *ticket = rocshmem_int_atomic_fetch_inc(next, 0); }

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* ticket = symmetric<int>();
  int* next = symmetric<int>();
  kernel<<<1, 1>>>(ticket, next);
  settle();
  if (!pe.fixed && *ticket != pe.me) rocshmem_global_exit(3);
  expect(pe, *ticket < 3 && rocshmem_int_g(next, 0) == 3);
  return finish();
}
