// One PE sets a counter with a put while another adds to it. The twin sets it atomically.
// check: -n 3 => atomicity
#include "pair.h"

static long counter;

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 1) shmem_long_atomic_add(&counter, 1, 0);  // here
  if (me == 2 && fixed) shmem_long_atomic_set(&counter, 10, 0);
  if (me == 2 && !fixed) shmem_long_p(&counter, 10, 0);  // here
  shmem_barrier_all();
  if (me == 0) expect(counter == 10 || counter == 11);
  return finish();
}
