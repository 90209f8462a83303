// The source of a non-blocking put is overwritten straight away. The twin calls quiet first.
// check: -n 2 => buffer-in-use
#include "pair.h"

int main(int argc, char** argv) {
  start(argc, argv);
  int* source = shmem_calloc(4, sizeof(int));
  int* inbox = shmem_calloc(4, sizeof(int));
  if (me == 0) {
    source[2] = 7;
    shmem_int_put_nbi(inbox, source, 4, 1);  // here
    if (fixed) shmem_quiet();
    source[2] = 8;  // here
  }
  shmem_barrier_all();
  if (me == 1) expect(inbox[2] == 7);
  return finish();
}
