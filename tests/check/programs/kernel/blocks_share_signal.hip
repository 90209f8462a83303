// Blocks add to one signal, and each receiving block takes its own number in the count to mean its
// own row. The twin waits for all.
// check: -n 2 => weak-signal|race
#include "pair.hpp"

__global__ void kernel(Pe pe, int* inbox, uint64_t* arrived) {
  int* slot = &inbox[blockIdx.x];
  if (pe.me == 0) {
    const int value = 7;
    rocshmem_int_put_signal(slot, &value, 1, arrived, 1, ROCSHMEM_SIGNAL_ADD, 1);  // here
  } else {
    rocshmem_signal_wait_until(arrived, ROCSHMEM_CMP_GE, pe.fixed ? gridDim.x : blockIdx.x + 1);
    expect(pe, *slot == 7);  // here
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(3);
  auto* arrived = symmetric<uint64_t>();
  kernel<<<3, 1>>>(pe, inbox, arrived);
  return finish();
}
