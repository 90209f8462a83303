// The wait for a signal is on another stream than the kernel that reads the data. In the twin they
// share one.
// check: -n 2 => race
#include "pair.hpp"

__global__ void send(int* inbox, uint64_t* arrived) {
  const int value = 7;
  rocshmem_int_put_signal(inbox, &value, 1, arrived, 1, ROCSHMEM_SIGNAL_SET, 1);  // here
}

__global__ void consume(Pe pe, const int* inbox) {
  expect(pe, *inbox == 7);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>();
  auto* arrived = symmetric<uint64_t>();
  hipStream_t network = new_stream();
  hipStream_t compute = pe.fixed ? network : new_stream();
  if (pe.me == 0) {
    send<<<1, 1, 0, network>>>(inbox, arrived);
  } else {
    rocshmem_signal_wait_until_on_stream(arrived, ROCSHMEM_CMP_EQ, 1, network);
    consume<<<1, 1, 0, compute>>>(pe, inbox);
  }
  return finish();
}
