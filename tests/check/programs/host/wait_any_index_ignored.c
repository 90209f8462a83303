// After waiting for any sender, the reader takes the first one's slot. The twin takes the slot that
// the wait names.
// check: -n 3 => race|weak-signal
#include "pair.h"

static int inbox[2];
static int flags[2];

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 2) {
    const size_t ready = shmem_int_wait_until_any(flags, 2, NULL, SHMEM_CMP_EQ, 1);
    expect(inbox[fixed ? ready : 0] == 7);  // here
  } else {
    shmem_int_p(&inbox[me], 7, 2);  // here
    shmem_fence();
    shmem_int_atomic_set(&flags[me], 1, 2);
  }
  return finish();
}
