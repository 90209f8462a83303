// The root of a broadcast need not wait for the others, so it cannot yet read what they stored
// before it. The twin adds a sync.
// check: -n 2 => race
#include "pair.h"

static int command = 4;
static int received;
static int result;

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 1) result = 8;  // here
  shmem_int_broadcast(SHMEM_TEAM_WORLD, &received, &command, 1, 0);
  expect(received == 4);
  if (fixed) shmem_sync_all();
  if (me == 0) expect(shmem_int_g(&result, 1) == 8);  // here
  return finish();
}
