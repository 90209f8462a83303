// Blocks set the signal that the receiver counts, so it never passes 1. In the twin they add.
// check: -n 2 => hang
#include "pair.hpp"

__global__ void send(Pe pe, int* inbox, uint64_t* arrived) {
  const int value = 7;
  const int operation = pe.fixed ? ROCSHMEM_SIGNAL_ADD : ROCSHMEM_SIGNAL_SET;
  rocshmem_int_put_signal(&inbox[blockIdx.x], &value, 1, arrived, 1, operation, 1);
}

__global__ void receive(Pe pe, const int* inbox, uint64_t* arrived) {
  rocshmem_signal_wait_until(arrived, ROCSHMEM_CMP_EQ, 2);  // here
  expect(pe, inbox[threadIdx.x] == 7);
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(2);
  auto* arrived = symmetric<uint64_t>();
  if (pe.me == 0) send<<<2, 1>>>(pe, inbox, arrived);
  if (pe.me == 1) receive<<<1, 2>>>(pe, inbox, arrived);
  return finish();
}
