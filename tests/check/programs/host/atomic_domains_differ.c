// Contexts of the shared team and of the world are in different atomicity domains. The twin uses a
// team split from the world.
// check: -n 2 --pes-per-node 2 => atomicity
#include "pair.h"

int main(int argc, char** argv) {
  start(argc, argv);
  long* counter = shmem_calloc(1, sizeof(long));
  shmem_team_t split = team_of(0, 1, 2);
  shmem_ctx_t context = context_on(fixed ? split : SHMEM_TEAM_SHARED);
  if (me == 0) shmem_long_atomic_inc(counter, 0);               // here
  if (me == 1) shmem_ctx_long_atomic_inc(context, counter, 0);  // here
  shmem_ctx_destroy(context);
  shmem_barrier_all();
  if (me == 0) expect(*counter == 2);
  return finish();
}
