// A reduction writes its result over the source of a pending put. The twin calls quiet first.
// check: -n 2 => buffer-in-use
#include "pair.h"

static int part = 3;
static int total = 1;
static int previous;

int main(int argc, char** argv) {
  start(argc, argv);
  shmem_int_put_nbi(&previous, &total, 1, 1 - me);  // here
  if (fixed) shmem_quiet();
  shmem_int_sum_reduce(SHMEM_TEAM_WORLD, &total, &part, 1);  // here
  shmem_barrier_all();
  expect(previous == 1 && total == 6);
  return finish();
}
