// One PE asks for a sum and the other for a maximum. In the twin both ask for the sum.
// check: -n 2 => mismatch
#include "pair.h"

static long source = 3;
static long dest;

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 0 || fixed) {
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &dest, &source, 1);  // here
  } else {
    shmem_long_max_reduce(SHMEM_TEAM_WORLD, &dest, &source, 1);  // here
  }
  expect(dest == 6);
  return finish();
}
