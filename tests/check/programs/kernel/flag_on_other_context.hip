// Data goes on the block's context and the flag on the default one, which no fence orders. The twin
// sends both on the block's.
// check: -n 2 => missing-order
#include "pair.hpp"

__global__ void kernel(Pe pe, int* inbox, int* flag) {
  rocshmem_ctx_t own;
  rocshmem_wg_ctx_create(0, &own);
  rocshmem_ctx_int_p(own, inbox, 7, pe.next);  // here
  rocshmem_ctx_fence(own);
  rocshmem_ctx_int_atomic_inc(pe.fixed ? own : ROCSHMEM_CTX_DEFAULT, flag, pe.next);
  rocshmem_int_wait_until(flag, ROCSHMEM_CMP_EQ, 1);
  expect(pe, *inbox == 7);  // here
  rocshmem_wg_ctx_destroy(&own);
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>();
  int* flag = symmetric<int>();
  kernel<<<1, 1>>>(pe, inbox, flag);
  return finish();
}
