// A PE with nothing to send skips the all-to-all and goes on to the barrier. In the twin it takes
// part.
// check: -n 2 => mismatch
#include "pair.hpp"

__global__ void kernel(Pe pe, int* dest, const int* source) {
  if (pe.me == 0 || pe.fixed) {
    rocshmem_int_alltoall_wg(ROCSHMEM_TEAM_WORLD, dest, source, 1);  // here
  }
  rocshmem_barrier_all_wg();  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* dest = symmetric<int>(2);
  int* source = symmetric<int>(2);
  if (pe.me == 0) source[0] = source[1] = 7;
  kernel<<<1, 4>>>(pe, dest, source);
  settle();
  expect(pe, dest[0] == 7 && dest[1] == 0);
  return finish();
}
