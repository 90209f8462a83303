// The threads past the end of the array put too. The twin leaves them out.
// check: -n 2 => bad-target
#include "pair.hpp"

constexpr unsigned count = 6;

__global__ void kernel(Pe pe, int* inbox) {
  if (pe.fixed && threadIdx.x >= count) return;
  rocshmem_int_p(&inbox[threadIdx.x], 7, pe.next);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(count);
  kernel<<<1, 8>>>(pe, inbox);
  settle();
  expect(pe, inbox[count - 1] == 7);
  return finish();
}
