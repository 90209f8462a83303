// A non-blocking get into the stack is read after a sync, which completes nothing. The twin uses a
// barrier.
// check: -n 2 => buffer-in-use
#include "pair.h"

static long values[4] = {1, 2, 3, 4};

int main(int argc, char** argv) {
  start(argc, argv);
  long copy[4] = {0};
  shmem_long_get_nbi(copy, values, 4, 1 - me);  // here
  if (fixed) {
    shmem_barrier_all();
  } else {
    shmem_sync_all();
  }
  expect(copy[3] == 4);  // here
  shmem_quiet();
  return finish();
}
