// A team's sync does not complete its members' atomic adds before the total is loaded. The twin
// calls quiet first.
// check: -n 4 => missing-order|atomicity
#include "pair.h"

static int total;

int main(int argc, char** argv) {
  start(argc, argv);
  shmem_team_t odd = team_of(1, 2, 2);
  if (odd != SHMEM_TEAM_INVALID) {
    shmem_int_atomic_add(&total, me, 1);  // here
    if (fixed) shmem_quiet();
    shmem_team_sync(odd);
    if (me == 1) expect(total == 4);  // here
  }
  return finish();
}
