// The processor's atomics are not atomic with respect to OpenSHMEM's. In the twin the owner uses
// OpenSHMEM's too.
// check: -n 2 => atomicity
#include <stdatomic.h>

#include "pair.h"

int main(int argc, char** argv) {
  start(argc, argv);
  void* counter = shmem_calloc(1, sizeof(long));
  if (me == 1 || fixed) {
    shmem_long_atomic_add(counter, 1, 0);  // here
  } else {
    atomic_fetch_add_explicit((atomic_long*)counter, 1, memory_order_seq_cst);  // here
  }
  shmem_barrier_all();
  expect(shmem_long_g(counter, 0) == 2);
  return finish();
}
