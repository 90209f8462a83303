// A scan need not wait for the higher ranks, so PE 0 cannot yet read what PE 1 stored before it.
// The twin adds a sync. PE 1 may read what PE 0 stored in both.
// check: -n 2 => race
#include "pair.h"

static int count = 3;
static int offset;
static int result;

int main(int argc, char** argv) {
  start(argc, argv);
  result = 8;  // here
  shmem_int_sum_exscan(SHMEM_TEAM_WORLD, &offset, &count, 1);
  expect(offset == 3 * me);
  if (me == 1) expect(shmem_int_g(&result, 0) == 8);
  if (fixed) shmem_sync_all();
  if (me == 0) expect(shmem_int_g(&result, 1) == 8);  // here
  return finish();
}
