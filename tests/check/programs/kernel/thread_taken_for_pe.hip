// Each thread sends to the PE of its own number, and there are more threads than PEs. The twin
// leaves the rest out.
// check: -n 3 => bad-target
#include "pair.hpp"

__global__ void kernel(Pe pe, int* counter) {
  const int target = static_cast<int>(threadIdx.x);
  if (pe.fixed && target >= rocshmem_n_pes()) return;
  rocshmem_int_atomic_inc(counter, target);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* counter = symmetric<int>();
  kernel<<<1, 4>>>(pe, counter);
  settle();
  expect(pe, *counter == 3);
  return finish();
}
