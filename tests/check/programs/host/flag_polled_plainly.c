// A plain load polls the flag. The words that the flag guards race too, but for the same cause.
// check: -n 2 => race
// memory: `ready`
#include <sched.h>

#include "pair.h"

static long first;
static long second;
static long ready;

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 0) {
    shmem_long_p(&first, 1, 1);
    shmem_long_p(&second, 2, 1);
    shmem_fence();
    shmem_long_p(&ready, 1, 1);  // here
  } else {
    if (fixed) shmem_long_wait_until(&ready, SHMEM_CMP_NE, 0);
    while (ready == 0) sched_yield();  // here
    expect(first == 1);
    expect(second == 2);
  }
  return finish();
}
