// A ring of two slots, whose consumer returns a credit with an unfenced add before it has read the
// slot. The twin reads first.
// check: -n 2 => race
#include "pair.h"

static long slots[2];
static long credits;
static uint64_t sent;

int main(int argc, char** argv) {
  start(argc, argv);
  for (long i = 0; i < 8; ++i) {
    if (me == 0) {
      shmem_long_wait_until(&credits, SHMEM_CMP_GE, i - 1);
      shmem_long_put_signal(&slots[i % 2], &i, 1, &sent, 1, SHMEM_SIGNAL_ADD, 1);  // here
      shmem_fence();
    } else {
      shmem_signal_wait_until(&sent, SHMEM_CMP_GT, (uint64_t)i);
      if (!fixed) shmem_long_atomic_inc(&credits, 0);
      expect(slots[i % 2] == i);  // here
      if (fixed) shmem_long_atomic_inc(&credits, 0);
    }
  }
  return finish();
}
