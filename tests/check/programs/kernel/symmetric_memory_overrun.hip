// The last thread stores one element past a symmetric object, at which the next one would start.
// check: -n 1 => bad-target
// memory: of the 256 bytes
#include "pair.hpp"

__global__ void kernel(Pe pe, int* last_row) {
  last_row[threadIdx.x + (pe.fixed ? 0 : 1)] = 1;  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* first = symmetric<int>(64);
  const int* next = symmetric<int>(64);
  kernel<<<1, 64>>>(pe, first);
  settle();
  expect(pe, *next == 0);
  return finish();
}
