// One block hands a buffer to another through a volatile flag with no fence. The twin has a
// __threadfence on each side.
// check: -n 2 => memory-order
#include "pair.hpp"

__device__ volatile int filled;

__global__ void kernel(Pe pe, int* inbox, int* message) {
  if (blockIdx.x == 0) {
    *message = 7;  // here
    if (pe.fixed) __threadfence();
    filled = 1;
  } else {
    while (filled == 0) {
    }
    if (pe.fixed) __threadfence();
    rocshmem_int_put(inbox, message, 1, pe.next);  // here
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>();
  int* message = symmetric<int>();
  kernel<<<2, 1>>>(pe, inbox, message);
  settle();
  expect(pe, *inbox == 7);
  return finish();
}
