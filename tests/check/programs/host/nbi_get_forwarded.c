// A relay puts from a buffer that its non-blocking get may still be filling, since a fence does not
// order gets. The twin calls quiet.
// check: -n 3 => buffer-in-use
#include "pair.h"

static double origin[2] = {1.5, 2.5};
static double inbox[2];

int main(int argc, char** argv) {
  start(argc, argv);
  double* relay = shmem_calloc(2, sizeof(double));
  if (me == 1) {
    shmem_double_get_nbi(relay, origin, 2, 0);  // here
    if (fixed) {
      shmem_quiet();
    } else {
      shmem_fence();
    }
    shmem_double_put(inbox, relay, 2, 2);  // here
  }
  shmem_barrier_all();
  if (me == 2) expect(inbox[1] == 2.5);
  return finish();
}
