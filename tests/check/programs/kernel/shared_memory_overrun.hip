// The last thread stores one element past the dynamic shared memory of its launch.
// check: -n 1 => bad-target
// memory: __shared__
#include "pair.hpp"

__global__ void kernel() {
  extern __shared__ int row[];
  row[threadIdx.x] = 1;  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  kernel<<<1, 64, (pe.fixed ? 64 : 63) * sizeof(int)>>>();
  return finish();
}
