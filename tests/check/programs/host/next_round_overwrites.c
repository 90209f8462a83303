// The sender starts round two while its peer may be reading round one. The twin waits for an
// acknowledgement.
// check: -n 2 => race
#include "pair.h"

static int inbox;
static uint64_t sent;
static int consumed;

int main(int argc, char** argv) {
  start(argc, argv);
  for (int round = 1; round <= 2; ++round) {
    if (me == 0) {
      shmem_int_put_signal(&inbox, &round, 1, &sent, 1, SHMEM_SIGNAL_ADD, 1);  // here
      shmem_quiet();
      if (fixed) shmem_int_wait_until(&consumed, SHMEM_CMP_GE, round);
    } else {
      shmem_signal_wait_until(&sent, SHMEM_CMP_GE, round);
      expect(inbox == round);  // here
      shmem_int_atomic_inc(&consumed, 0);
    }
  }
  return finish();
}
