// Every thread stores to one word. That does no harm in the twin, where all store the same.
// check: -n 1 => race
#include "pair.hpp"

__device__ void store(unsigned* word, unsigned value) {
  *word = value;  // here
}

__global__ void kernel(Pe pe, unsigned* word) {
  store(word, pe.fixed ? 7 : threadIdx.x);
  if (pe.fixed) store(word, 7);
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  kernel<<<2, 70>>>(pe, on_device<unsigned>());
  return finish();
}
