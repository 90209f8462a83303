// One thread polls a signal with a volatile load, and a barrier is taken to do the rest. In the
// twin each reader fences after the barrier.
// check: -n 2 => memory-order
#include "pair.hpp"

__global__ void kernel(Pe pe, int* inbox, const int* outbox, uint64_t* signal) {
  if (threadIdx.x == 0) {
    rocshmem_int_put_signal(inbox, outbox, 70, signal, 1, ROCSHMEM_SIGNAL_SET, pe.next);  // here
    while (*static_cast<volatile uint64_t*>(signal) == 0) {                               // breaks
    }
  }
  __syncthreads();
  if (pe.fixed) __threadfence_system();
  expect(pe, inbox[threadIdx.x] == 0);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(70);
  const int* outbox = symmetric<int>(70);
  kernel<<<1, 70>>>(pe, inbox, outbox, symmetric<uint64_t>());
  return finish();
}
