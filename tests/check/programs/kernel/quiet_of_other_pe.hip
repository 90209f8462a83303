// A quiet for PE 2 does not free the source of a put to PE 1. The twin names PE 1.
// check: -n 3 => buffer-in-use
#include "pair.hpp"

__global__ void kernel(Pe pe, int* inbox, int* source) {
  *source = 7;
  rocshmem_int_put_nbi(inbox, source, 1, 1);  // here
  const int target = pe.fixed ? 1 : 2;
  rocshmem_pe_quiet(&target, 1);
  *source = 8;  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>();
  int* source = symmetric<int>();
  if (pe.me == 0) kernel<<<1, 1>>>(pe, inbox, source);
  settle();
  if (pe.me == 1) expect(pe, *inbox == 7);
  return finish();
}
