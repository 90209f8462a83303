// A store through shmem_ptr meets the owner's load. The twin has a barrier between them.
// check: -n 2 --pes-per-node 2 => race
#include "pair.h"

int main(int argc, char** argv) {
  start(argc, argv);
  int* cell = shmem_calloc(1, sizeof(int));
  int* theirs = shmem_ptr(cell, 1 - me);
  if (theirs == NULL) shmem_global_exit(2);
  if (me == 0) *theirs = 5;  // here
  if (fixed) shmem_barrier_all();
  if (me == 1) expect(*cell == 5);  // here
  return finish();
}
