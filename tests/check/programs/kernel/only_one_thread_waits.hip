// Thread 0 waits for the signal, and the other wave reads without it. The twin has a block barrier,
// not a wave's.
// check: -n 2 --wave 32 => race
#include "pair.hpp"

__global__ void send(int* inbox, uint64_t* arrived) {
  const int value = 7;
  rocshmem_int_put_signal(inbox, &value, 1, arrived, 1, ROCSHMEM_SIGNAL_SET, 1);  // here
}

__global__ void receive(Pe pe, const int* inbox, uint64_t* arrived) {
  if (threadIdx.x == 0) rocshmem_signal_wait_until(arrived, ROCSHMEM_CMP_EQ, 1);
  if (pe.fixed) {
    __syncthreads();
  } else {
    __syncwarp();
  }
  expect(pe, *inbox == 7);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>();
  auto* arrived = symmetric<uint64_t>();
  if (pe.me == 0) send<<<1, 1>>>(inbox, arrived);
  if (pe.me == 1) receive<<<1, 64>>>(pe, inbox, arrived);
  return finish();
}
