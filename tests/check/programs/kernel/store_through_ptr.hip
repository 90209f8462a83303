// A kernel stores through rocshmem_ptr while the owner loads. The twin has a barrier between.
// check: -n 2 --pes-per-node 2 => race
#include "pair.hpp"

__global__ void kernel(Pe pe, int* cell) {
  int* theirs = static_cast<int*>(rocshmem_ptr(cell, pe.next));
  *theirs = 7;  // here
  if (pe.fixed) rocshmem_barrier_all();
  expect(pe, *cell == 7);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* cell = symmetric<int>();
  kernel<<<1, 1>>>(pe, cell);
  return finish();
}
