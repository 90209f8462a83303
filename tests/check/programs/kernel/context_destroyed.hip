// A kernel puts on a copy of a context that it has destroyed. The twin destroys it afterwards.
// check: -n 2 => bad-target
#include "pair.hpp"

__global__ void kernel(Pe pe, int* inbox) {
  rocshmem_ctx_t context;
  rocshmem_wg_ctx_create(0, &context);
  const rocshmem_ctx_t copy = context;
  if (!pe.fixed) rocshmem_wg_ctx_destroy(&context);
  rocshmem_ctx_int_p(copy, inbox, 7, pe.next);  // here
  if (pe.fixed) rocshmem_wg_ctx_destroy(&context);
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>();
  kernel<<<1, 1>>>(pe, inbox);
  settle();
  expect(pe, *inbox == 7);
  return finish();
}
