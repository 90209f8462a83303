// The first wave sends a tile that the second also fills. The twin has a block barrier between.
// check: -n 2 --wave 32 => race
#include "pair.hpp"

__global__ void kernel(Pe pe, int* inbox) {
  __shared__ int tile[64];
  tile[threadIdx.x] = 7;  // here
  if (pe.fixed) {
    __syncthreads();
  } else {
    __syncwarp();
  }
  if (threadIdx.x < 32) rocshmem_int_put_wave(inbox, tile, 64, pe.next);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(64);
  kernel<<<1, 64>>>(pe, inbox);
  settle();
  expect(pe, inbox[63] == 7);
  return finish();
}
