// Once some flags are set, the reader takes every slot. The twin takes those that the test lists.
// check: -n 3 => race|weak-signal
#include "pair.h"

static int inbox[2];
static int flags[2];

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 2) {
    size_t ready[2];
    size_t count = 0;
    while (count == 0) count = shmem_int_test_some(flags, 2, ready, NULL, SHMEM_CMP_EQ, 1);
    for (size_t i = 0; i < (fixed ? count : 2); ++i) {
      const size_t slot = fixed ? ready[i] : i;
      expect(inbox[slot] == 7);  // here
    }
  } else {
    shmem_int_p(&inbox[me], 7, 2);  // here
    shmem_fence();
    shmem_int_atomic_set(&flags[me], 1, 2);
  }
  return finish();
}
