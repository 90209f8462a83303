// Blocks count themselves done before they write their part, and the last one sends all the parts.
// The twin writes first.
// check: -n 2 => race
#include "pair.hpp"

__device__ unsigned finished;

__global__ void kernel(Pe pe, int* inbox, int* parts) {
  if (pe.fixed) parts[blockIdx.x] = 7;
  __threadfence();
  const bool last = atomicAdd(&finished, 1U) == gridDim.x - 1;
  __threadfence();
  if (!pe.fixed) parts[blockIdx.x] = 7;                  // here
  if (last) rocshmem_int_put(inbox, parts, 3, pe.next);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(3);
  int* parts = symmetric<int>(3);
  kernel<<<3, 1>>>(pe, inbox, parts);
  settle();
  for (int i = 0; i < 3; ++i) expect(pe, inbox[i] == 7);
  return finish();
}
