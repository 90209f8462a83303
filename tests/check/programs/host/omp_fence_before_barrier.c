// One thread fences before the barrier that follows the other's put, so the fence need not cover
// it. The twin fences after the barrier.
// check: -n 2 => missing-order
// build: -fopenmp
#include "pair.h"

static int inbox;
static int flag;

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 0) {
#pragma omp parallel num_threads(2)
    {
      bool leader = false;
#pragma omp master
      leader = true;
      if (!leader) shmem_int_p(&inbox, 42, 1);  // here
      if (leader && !fixed) shmem_fence();
#pragma omp barrier
      if (leader && fixed) shmem_fence();
      if (leader) shmem_int_atomic_set(&flag, 1, 1);
    }
  } else {
    shmem_int_wait_until(&flag, SHMEM_CMP_EQ, 1);
    expect(inbox == 42);  // here
  }
  return finish();
}
