// PE 1 reads the guarded word although it failed to get the lock. The twin tries until it has it.
// check: -n 2 => race
#include "pair.h"

static long lock;
static int guarded;

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 0) shmem_set_lock(&lock);
  shmem_barrier_all();
  bool held = me == 0;
  if (me == 1) held = shmem_test_lock(&lock) == 0;
  shmem_sync_all();
  if (me == 0) {
    guarded = 3;  // here
  } else {
    while (fixed && !held) held = shmem_test_lock(&lock) == 0;
    expect(shmem_int_g(&guarded, 0) == 3);  // here
  }
  if (held) shmem_clear_lock(&lock);
  return finish();
}
