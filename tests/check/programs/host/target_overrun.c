// A put of five ints runs one past its allocation. The twin's allocation holds them all.
// check: -n 2 => bad-target
#include "pair.h"

int main(int argc, char** argv) {
  start(argc, argv);
  int* inbox = shmem_calloc(fixed ? 5 : 4, sizeof(int));
  int* neighbour = shmem_calloc(64, sizeof(int));
  const int message[5] = {1, 2, 3, 4, 5};
  if (me == 0) shmem_int_put(inbox, message, 5, 1);  // here
  shmem_barrier_all();
  expect(*neighbour == 0);
  if (fixed && me == 1) expect(inbox[4] == 5);
  return finish();
}
