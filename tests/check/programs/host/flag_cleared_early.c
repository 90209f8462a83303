// A PE clears a flag whose update it never waited for. The twin waits, then clears.
// check: -n 2 => race|atomicity
#include "pair.h"

static int flag;

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 0) {
    shmem_int_p(&flag, 1, 1);  // here
  } else {
    if (fixed) shmem_int_wait_until(&flag, SHMEM_CMP_EQ, 1);
    flag = 0;  // here
  }
  shmem_barrier_all();
  expect(flag == 0);
  return finish();
}
