// A reduction uses a team that has been destroyed. The twin destroys it afterwards.
// check: -n 2 => bad-target
#include "pair.h"

static int source = 2;
static int dest;

int main(int argc, char** argv) {
  start(argc, argv);
  shmem_team_t team = team_of(0, 1, 2);
  if (!fixed) shmem_team_destroy(team);
  shmem_int_sum_reduce(team, &dest, &source, 1);  // here
  if (fixed) shmem_team_destroy(team);
  expect(dest == 4);
  return finish();
}
