// Two PEs add to one signal, and a count of one is taken to mean PE 1. The twin waits for both.
// check: -n 3 => weak-signal|race
#include "pair.h"

static int inbox[3];
static uint64_t arrived;

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 0) {
    shmem_signal_wait_until(&arrived, SHMEM_CMP_GE, fixed ? 2 : 1);
    expect(inbox[1] == 11);  // here
  } else {
    const int value = 10 + me;
    shmem_int_put_signal(&inbox[me], &value, 1, &arrived, 1, SHMEM_SIGNAL_ADD, 0);  // here
  }
  return finish();
}
