// A PE puts into its peer's source and both enter the collective, which does not complete the put.
// The twin has a barrier between.
// check: -n 2 => race|missing-order
#include "pair.h"

static long source;
static long gathered[2];

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 0) shmem_long_p(&source, 6, 1);  // here
  if (fixed) shmem_barrier_all();
  shmem_long_fcollect(SHMEM_TEAM_WORLD, gathered, &source, 1);  // here
  expect(gathered[1] == 6);
  return finish();
}
