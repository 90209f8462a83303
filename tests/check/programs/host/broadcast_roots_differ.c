// Each PE names itself as the root. In the twin all name PE 0.
// check: -n 2 => mismatch
#include "pair.h"

static int source;
static int dest;

int main(int argc, char** argv) {
  start(argc, argv);
  source = me + 5;
  shmem_int_broadcast(SHMEM_TEAM_WORLD, &dest, &source, 1, fixed ? 0 : me);  // here
  expect(dest == 5);
  return finish();
}
