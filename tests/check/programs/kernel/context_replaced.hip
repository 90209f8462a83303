// A kernel puts on a destroyed context after another has taken its state. The twin uses the newer.
// check: -n 2 --contexts 1 => bad-target
#include "pair.hpp"

__global__ void kernel(Pe pe, int* inbox) {
  rocshmem_ctx_t old;
  rocshmem_ctx_t newer;
  rocshmem_wg_ctx_create(0, &old);
  rocshmem_wg_ctx_destroy(&old);
  rocshmem_wg_ctx_create(0, &newer);
  rocshmem_ctx_int_p(pe.fixed ? newer : old, inbox, 7, pe.next);  // here
  rocshmem_wg_ctx_destroy(&newer);
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>();
  kernel<<<1, 1>>>(pe, inbox);
  settle();
  expect(pe, *inbox == 7);
  return finish();
}
