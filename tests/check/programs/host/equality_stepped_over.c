// A counter has passed the value that an equality wait wants. The twin waits for at least that
// value.
// check: -n 3 => hang
#include "pair.h"

static int counter;

int main(int argc, char** argv) {
  start(argc, argv);
  if (me != 0) shmem_int_atomic_inc(&counter, 0);
  shmem_barrier_all();
  if (me == 0) {
    shmem_int_wait_until(&counter, fixed ? SHMEM_CMP_GE : SHMEM_CMP_EQ, 1);  // here
    expect(counter == 2);
  }
  return finish();
}
