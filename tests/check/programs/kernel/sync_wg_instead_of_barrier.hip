// A work-group's sync does not complete its threads' puts. The twin uses its barrier.
// check: -n 3 => missing-order
#include "pair.hpp"

__global__ void kernel(Pe pe, int* inbox) {
  rocshmem_int_p(&inbox[threadIdx.x], 7, pe.next);  // here
  __syncthreads();
  if (pe.fixed) {
    rocshmem_barrier_all_wg();
  } else {
    rocshmem_sync_all_wg();
  }
  __syncthreads();
  expect(pe, inbox[3 - threadIdx.x] == 7);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(4);
  kernel<<<1, 4>>>(pe, inbox);
  return finish();
}
