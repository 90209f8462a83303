// The last PE of a ring sends to a PE that does not exist. The twin wraps round.
// check: -n 3 => bad-target
#include "pair.h"

static int inbox;

int main(int argc, char** argv) {
  start(argc, argv);
  const int next = fixed ? (me + 1) % 3 : me + 1;
  shmem_int_p(&inbox, 1, next);  // here
  shmem_barrier_all();
  expect(inbox == 1);
  return finish();
}
