// The target of a put is on the stack, which is not symmetric. The twin's is static.
// check: -n 2 => bad-target
#include "pair.h"

static int symmetric;

int main(int argc, char** argv) {
  start(argc, argv);
  int automatic = 0;
  int* inbox = fixed ? &symmetric : &automatic;
  if (me == 0) shmem_int_p(inbox, 1, 1);  // here
  shmem_barrier_all();
  if (me == 1) expect(*inbox == 1);
  return finish();
}
