// One member of a team reduces fewer elements than the other. In the twin the counts agree.
// check: -n 3 => mismatch
#include "pair.h"

static int source[4] = {1, 2, 3, 4};
static int dest[4];

int main(int argc, char** argv) {
  start(argc, argv);
  shmem_team_t even = team_of(0, 2, 2);
  if (even != SHMEM_TEAM_INVALID) {
    const size_t count = fixed || me == 0 ? 4 : 3;
    shmem_int_sum_reduce(even, dest, source, count);  // here
    expect(dest[3] == 8);
  }
  return finish();
}
