// Threads with no element return before the work-group's put. In the twin they stay for it.
// check: -n 2 => group-misuse
#include "pair.hpp"

__global__ void kernel(Pe pe, int* inbox, int* source) {
  const bool idle = threadIdx.x >= 6;
  if (idle && !pe.fixed) return;
  if (!idle) source[threadIdx.x] = 7;
  __syncthreads();
  rocshmem_int_put_wg(inbox, source, 6, pe.next);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(6);
  int* source = symmetric<int>(6);
  kernel<<<1, 8>>>(pe, inbox, source);
  settle();
  expect(pe, inbox[5] == 7);
  return finish();
}
