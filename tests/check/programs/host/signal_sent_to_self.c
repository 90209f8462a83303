// The sender signals itself, so its peer waits for ever. The twin signals the peer.
// check: -n 2 => hang
#include "pair.h"

static int inbox;
static uint64_t arrived;

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 0) {
    const int value = 42;
    shmem_int_put_signal(&inbox, &value, 1, &arrived, 1, SHMEM_SIGNAL_SET, fixed ? 1 : 0);
  } else {
    shmem_signal_wait_until(&arrived, SHMEM_CMP_EQ, 1);  // here
    expect(inbox == 42);
  }
  return finish();
}
