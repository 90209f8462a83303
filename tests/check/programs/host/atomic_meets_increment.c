// The owner increments a counter in plain C while its peer does so atomically. In the twin both use
// the atomic.
// check: -n 2 => atomicity
#include "pair.h"

static int counter;

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 1 || fixed) {
    shmem_int_atomic_fetch_inc(&counter, 0);  // here
  } else {
    ++counter;  // here
  }
  shmem_barrier_all();
  if (me == 0) expect(counter == 2);
  return finish();
}
