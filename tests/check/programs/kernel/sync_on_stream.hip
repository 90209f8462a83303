// A sync on the stream does not complete the put before the kernel that reads it. The twin uses a
// barrier.
// check: -n 2 => missing-order
#include "pair.hpp"

__global__ void send(Pe pe, int* inbox) {
  rocshmem_int_p(inbox, 7, pe.next);  // here
}

__global__ void consume(Pe pe, const int* inbox) {
  expect(pe, *inbox == 7);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>();
  hipStream_t stream = new_stream();
  send<<<1, 1, 0, stream>>>(pe, inbox);
  if (pe.fixed) {
    rocshmem_barrier_all_on_stream(stream);
  } else {
    rocshmem_sync_all_on_stream(stream);
  }
  consume<<<1, 1, 0, stream>>>(pe, inbox);
  return finish();
}
