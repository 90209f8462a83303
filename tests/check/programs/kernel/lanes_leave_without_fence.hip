// Half the block writes and exits before the barrier. Only in the twin does it fence first. The
// flag is two counters, which the reader polls as one word.
// check: -n 1 => memory-order|race
#include "pair.hpp"

__global__ void kernel(Pe pe, int* data, uint64_t* counters) {
  if (blockIdx.x < 2) {
    if (threadIdx.x >= 8) {
      data[blockIdx.x * 8 + threadIdx.x - 8] = 1;  // here
      if (pe.fixed) __threadfence();
      return;
    }
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(reinterpret_cast<unsigned*>(counters) + blockIdx.x, 1U);
  } else {
    while (__hip_atomic_load(counters, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT) != 0x100000001) {
    }
    expect(pe, data[threadIdx.x] == 1);  // here
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  kernel<<<3, 16>>>(pe, on_device<int>(16), on_device<uint64_t>());
  return finish();
}
