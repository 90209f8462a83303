// A PE outside a team fetches the result of its all-to-all without waiting for it. The twin syncs
// the world first.
// check: -n 3 => race
#include "pair.h"

static int source[2] = {4, 5};
static int dest[2];

int main(int argc, char** argv) {
  start(argc, argv);
  shmem_team_t pair = team_of(0, 1, 2);
  if (me < 2) shmem_int_alltoall(pair, dest, source, 1);  // here
  if (fixed) shmem_sync_all();
  if (me == 2) expect(shmem_int_g(&dest[0], 1) == 5);  // here
  return finish();
}
