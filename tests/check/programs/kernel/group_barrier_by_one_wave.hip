// Only the first of two waves enters a work-group's barrier. The twin has it call the wave's form.
// check: -n 2 --wave 32 => group-misuse
#include "pair.hpp"

__global__ void kernel(Pe pe, int* inbox) {
  if (threadIdx.x >= 32) return;
  if (threadIdx.x == 0) rocshmem_int_p(inbox, 7, pe.next);
  __syncwarp();
  if (pe.fixed) {
    rocshmem_barrier_all_wave();
    expect(pe, *inbox == 7);
  } else {
    rocshmem_barrier_all_wg();  // here
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>();
  kernel<<<1, 64>>>(pe, inbox);
  return finish();
}
