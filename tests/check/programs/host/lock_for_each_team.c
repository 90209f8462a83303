// Each row of PEs takes its own lock to write one shared word. In the twin all take the same lock.
// check: -n 4 => race
#include "pair.h"

static long locks[2];
static int last_writer = -1;

int main(int argc, char** argv) {
  start(argc, argv);
  shmem_team_t row;
  shmem_team_t column;
  shmem_team_split_2d(SHMEM_TEAM_WORLD, 2, NULL, 0, &row, NULL, 0, &column);
  long* lock = &locks[fixed ? 0 : shmem_team_my_pe(column)];
  shmem_set_lock(lock);
  shmem_int_p(&last_writer, me, 0);  // here
  shmem_clear_lock(lock);
  shmem_barrier_all();
  if (me == 0) expect(last_writer >= 0);
  return finish();
}
