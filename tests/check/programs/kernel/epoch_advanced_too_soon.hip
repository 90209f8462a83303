// One block advances a counter in device memory that the other blocks have yet to read.
// check: -n 1 => race
#include "pair.hpp"

__global__ void kernel(Pe pe, int* epoch, int* seen) {
  const int now = *epoch;  // here
  __syncthreads();
  if (threadIdx.x == 0) seen[blockIdx.x] = now;
  if (!pe.fixed && blockIdx.x == 0 && threadIdx.x == 0) *epoch = now + 1;  // here
}

__global__ void advance(int* epoch) { ++*epoch; }

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* epoch = on_device<int>();
  kernel<<<pe.fixed ? 80 : 4, 2>>>(pe, epoch, on_device<int>(80));
  advance<<<1, 1>>>(epoch);
  return finish();
}
