// Blocks count with an atomic that is atomic only within a block.
// check: -n 1 => memory-order
#include "pair.hpp"

__global__ void kernel(Pe pe, int* count) {
  if (pe.fixed) {
    atomicAdd(count, 1);
  } else {
    atomicAdd_block(count, 1);  // here
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  kernel<<<3, 70>>>(pe, on_device<int>());
  return finish();
}
