// hipMemset may return before it has cleared the GPU's memory, and so wipe out a peer's put.
// check: -n 2 => race
#include "pair.hpp"

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>();
  must(hipMemset(inbox, 0, sizeof *inbox));  // here
  if (pe.fixed) must(hipDeviceSynchronize());
  rocshmem_barrier_all();
  rocshmem_int_p(inbox, 1, pe.next);  // here
  return finish();
}
