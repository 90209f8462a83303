// Atomics of 4 and of 8 bytes meet on one word. In the twin both have 8.
// check: -n 2 => atomicity
#include "pair.h"

int main(int argc, char** argv) {
  start(argc, argv);
  uint64_t* bits = shmem_calloc(1, sizeof(uint64_t));
  if (me == 0 || fixed) {
    shmem_uint64_atomic_or(bits, 1U << me, 0);  // here
  } else {
    shmem_uint32_atomic_or((uint32_t*)bits, 2, 0);  // here
  }
  shmem_barrier_all();
  if (me == 0) expect(*bits == 3);
  return finish();
}
