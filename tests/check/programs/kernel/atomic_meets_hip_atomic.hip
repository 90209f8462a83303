// The owner counts with the GPU's atomicAdd while its peer uses the NIC's. In the twin both use
// rocSHMEM's.
// check: -n 2 => atomicity
#include "pair.hpp"

__global__ void kernel(Pe pe, int* counter) {
  if (pe.me == 1 || pe.fixed) {
    rocshmem_int_atomic_add(counter, 1, 0);  // here
  } else {
    atomicAdd(counter, 1);  // here
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* counter = symmetric<int>();
  kernel<<<1, 4>>>(pe, counter);
  settle();
  if (pe.me == 0) expect(pe, *counter == 8);
  return finish();
}
