// The status array leaves out a sender whose slot is then read. The twin waits for both.
// check: -n 3 => race
#include "pair.h"

static int inbox[2];
static int flags[2];

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 2) {
    const int left_out[2] = {0, !fixed};
    shmem_int_wait_until_all(flags, 2, left_out, SHMEM_CMP_EQ, 1);
    expect(inbox[0] == 7);
    expect(inbox[1] == 7);  // here
  } else {
    shmem_int_p(&inbox[me], 7, 2);  // here
    shmem_fence();
    shmem_int_atomic_set(&flags[me], 1, 2);
  }
  return finish();
}
