// A put uses a destroyed context after another has taken its state. The twin uses the newer one.
// check: -n 2 --host-contexts 1 => bad-target
#include "pair.h"

static int inbox;

int main(int argc, char** argv) {
  start(argc, argv);
  shmem_ctx_t old = context_on(SHMEM_TEAM_WORLD);
  shmem_ctx_destroy(old);
  shmem_ctx_t newer = context_on(SHMEM_TEAM_WORLD);
  shmem_ctx_int_p(fixed ? newer : old, &inbox, 1, 1 - me);  // here
  shmem_ctx_destroy(newer);
  shmem_barrier_all();
  expect(newer != old && inbox == 1);
  return finish();
}
