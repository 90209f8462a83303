// Threads read each other's __shared__ words with no barrier.
// check: -n 1 => race
// memory: __shared__
#include "pair.hpp"

__global__ void kernel(Pe pe, int* out) {
  __shared__ int tile[128];
  tile[threadIdx.x] = 3;  // here
  if (pe.fixed) __syncthreads();
  out[threadIdx.x] = tile[127 - threadIdx.x];  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  kernel<<<1, 128>>>(pe, on_device<int>(128));
  return finish();
}
