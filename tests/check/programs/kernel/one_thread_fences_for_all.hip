// Before the barrier, one thread's fence does not cover the others' stores. In the twin all fence,
// and then one sets the flag.
// check: -n 1 => memory-order
#include "pair.hpp"

__global__ void kernel(Pe pe, int* data, volatile int* flag) {
  if (blockIdx.x == 0) {
    data[threadIdx.x] = 4;  // here
    if (pe.fixed || threadIdx.x == 0) __threadfence();
    __syncthreads();
    if (threadIdx.x == 1) *flag = 1;  // breaks
  } else if (threadIdx.x == 0) {
    while (*flag == 0) {
    }
    __threadfence();
    expect(pe, data[69] == 4);  // here
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  kernel<<<2, 70>>>(pe, on_device<int>(70), on_device<int>());
  return finish();
}
