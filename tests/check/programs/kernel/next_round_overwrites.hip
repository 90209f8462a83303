// Each round has a barrier after its puts but none after its reads. The twin alternates between two
// inboxes.
// check: -n 2 => race
#include "pair.hpp"

__global__ void kernel(Pe pe, int* inboxes) {
  for (int round = 0; round < 3; ++round) {
    int* slot = &inboxes[(pe.fixed ? round % 2 * 4 : 0) + threadIdx.x];
    rocshmem_int_p(slot, round, pe.next);  // here
    __syncthreads();
    rocshmem_barrier_all_wg();
    __syncthreads();
    expect(pe, *slot == round);  // here
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inboxes = symmetric<int>(8);
  kernel<<<1, 4>>>(pe, inboxes);
  return finish();
}
