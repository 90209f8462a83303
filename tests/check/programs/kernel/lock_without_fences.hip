// A grid's spin lock has no fences. The first lanes to race share a wave, but the remedy must do
// for all of them.
// check: -n 1 --wave 32 => memory-order
// remedy: device scope
#include "pair.hpp"

__global__ void kernel(Pe pe, int* lock, int* total) {
  for (bool done = false; !done;) {
    if (atomicCAS(lock, 0, 1) != 0) continue;
    if (pe.fixed) __threadfence();
    ++*total;  // here
    if (pe.fixed) __threadfence();
    atomicExch(lock, 0);
    done = true;
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  kernel<<<2, 3>>>(pe, on_device<int>(), on_device<int>());
  return finish();
}
