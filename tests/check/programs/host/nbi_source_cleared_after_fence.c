// A fence does not free the global source of a non-blocking put for memset. The twin calls quiet.
// check: -n 2 => buffer-in-use
#include "pair.h"

static char message[64] = "hello";
static char inbox[64];

int main(int argc, char** argv) {
  start(argc, argv);
  shmem_putmem_nbi(inbox, message, sizeof message, 1 - me);  // here
  if (fixed) {
    shmem_quiet();
  } else {
    shmem_fence();
  }
  memset(message, 0, sizeof message);  // here
  shmem_barrier_all();
  expect(inbox[4] == 'o');
  return finish();
}
