// The second round's flag has the first's value, and only the twin acquires it.
// check: -n 1 => memory-order
#include "pair.hpp"

__global__ void kernel(Pe pe, int* data, volatile int* flags) {
  for (int round = 0; round < 2; ++round) {
    if (blockIdx.x == 0) {
      while (flags[1] != round) {
      }
      data[round] = 1;  // here
      __threadfence();
      flags[0] = 1;
      flags[2] = round + 1;
    } else {
      while (flags[2] != round + 1) {
      }
      // These loads repeat, as a spin's do, but the fence after them counts.
      int sightings = 0;
      while (sightings < 3) sightings += flags[0];
      if (pe.fixed || round == 0) __threadfence();
      expect(pe, data[round] == 1);  // here
      flags[1] = round + 1;
    }
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  kernel<<<2, 1>>>(pe, on_device<int>(2), on_device<int>(3));
  return finish();
}
