// Only the root calls the broadcast, and the other PE goes on to the barrier. In the twin both call
// it.
// check: -n 2 => mismatch
#include "pair.h"

static int source = 5;
static int dest;

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 0 || fixed) {
    shmem_int_broadcast(SHMEM_TEAM_WORLD, &dest, &source, 1, 0);  // here
  }
  shmem_barrier_all();  // here
  expect(dest == 5);
  return finish();
}
