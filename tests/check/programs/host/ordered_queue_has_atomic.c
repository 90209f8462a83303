// On a fabric that keeps a queue's writes in order, an atomic can still be overtaken.
// check: -n 2 --queue-order => missing-order|atomicity
#include "pair.h"

static long data;
static long flag;

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 0) {
    if (fixed) {
      shmem_long_p(&data, 1, 1);
    } else {
      shmem_long_atomic_set(&data, 1, 1);  // here
    }
    shmem_long_atomic_set(&flag, 1, 1);
  } else {
    shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
    expect(data == 1);  // here
  }
  return finish();
}
