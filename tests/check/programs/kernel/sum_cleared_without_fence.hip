// One block clears a sum and sets a flag with no fence. A float's atomic add begins with a load.
// check: -n 1 => memory-order
#include "pair.hpp"

__global__ void kernel(Pe pe, float* sum, volatile int* flag) {
  static int arrivals;
  atomicAdd(&arrivals, 1);
  if (blockIdx.x == 0) {
    *sum = 0;  // here
    if (pe.fixed) __threadfence();
    *flag = 1;
    return;
  }
  while (*flag == 0) {
  }
  if (pe.fixed) __threadfence();
  atomicAdd(sum, 1.F);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  kernel<<<3, 1>>>(pe, on_device<float>(), on_device<int>());
  return finish();
}
