// One PE polls with short naps for a flag that the other, after a long sleep, sends to itself. The
// twin sends it to the poller, whose wait is then long but no hang.
// check: -n 2 --spin-limit 5000 => probable-hang
#include <time.h>

#include "pair.h"

static long flag;

int main(int argc, char** argv) {
  start(argc, argv);
  const struct timespec nap = {.tv_nsec = me == 0 ? 200000000 : 10000};
  if (me == 0) {
    nanosleep(&nap, NULL);
    shmem_long_atomic_set(&flag, 1, fixed ? 1 : 0);
  } else {
    while (!shmem_long_test(&flag, SHMEM_CMP_EQ, 1)) nanosleep(&nap, NULL);  // here
  }
  return finish();
}
