// Each PE holds one lock and waits for the other's. The twin lets go of the first before it takes
// the second.
// check: -n 2 => hang
#include "pair.h"

static long locks[2];
static int visits;

int main(int argc, char** argv) {
  start(argc, argv);
  shmem_set_lock(&locks[me]);
  shmem_barrier_all();
  if (fixed) shmem_clear_lock(&locks[me]);
  shmem_set_lock(&locks[1 - me]);  // here
  shmem_int_atomic_inc(&visits, 0);
  shmem_clear_lock(&locks[1 - me]);
  if (!fixed) shmem_clear_lock(&locks[me]);
  shmem_barrier_all();
  if (me == 0) expect(visits == 2);
  return finish();
}
