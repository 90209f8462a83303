// One stream sends device memory that another is filling. The twin makes it wait for an event.
// check: -n 2 => race
#include "pair.hpp"

__global__ void fill(int* message) {
  message[threadIdx.x] = 7;  // here
}

__global__ void send(Pe pe, int* inbox, const int* message) {
  rocshmem_int_put(inbox, message, 4, pe.next);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(4);
  int* message = nullptr;
  must(hipMalloc(&message, 4 * sizeof(int)));
  hipStream_t compute = new_stream();
  hipStream_t network = new_stream();
  hipEvent_t filled = nullptr;
  must(hipEventCreate(&filled));
  fill<<<1, 4, 0, compute>>>(message);
  must(hipEventRecord(filled, compute));
  if (pe.fixed) must(hipStreamWaitEvent(network, filled, 0));
  send<<<1, 1, 0, network>>>(pe, inbox, message);
  settle();
  expect(pe, inbox[3] == 7);
  must(hipFree(message));
  return finish();
}
