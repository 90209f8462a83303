// Two puts of one PE to one word may land in either order. The twin has a fence between them.
// check: -n 2 => missing-order
#include "pair.h"

static int state;

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 0) {
    shmem_int_p(&state, 1, 1);  // here
    if (fixed) shmem_fence();
    shmem_int_p(&state, 2, 1);  // here
  }
  shmem_barrier_all();
  if (me == 1) expect(state == 2);
  return finish();
}
