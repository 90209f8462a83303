// The last thread stores one element past an allocation of a whole page.
// check: -n 1 => bad-target
// memory: of the 4096 bytes
#include "pair.hpp"

__global__ void kernel(Pe pe, int* last_row) {
  last_row[threadIdx.x + (pe.fixed ? 0 : 1)] = 1;  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* first = on_device<int>(1024);
  const int* next = on_device<int>(1024);
  kernel<<<1, 64>>>(pe, first + 960);
  settle();
  expect(pe, *next == 0);
  return finish();
}
