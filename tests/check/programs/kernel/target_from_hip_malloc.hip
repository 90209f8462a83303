// The target of a put comes from hipMalloc, which is not symmetric. The twin's is on the heap.
// check: -n 2 => bad-target
#include "pair.hpp"

__global__ void kernel(Pe pe, int* inbox) {
  rocshmem_int_p(inbox, 7, pe.next);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>();
  int* device = nullptr;
  must(hipMalloc(&device, sizeof(int)));
  kernel<<<1, 1>>>(pe, pe.fixed ? inbox : device);
  settle();
  expect(pe, *inbox == 7);
  must(hipFree(device));
  return finish();
}
