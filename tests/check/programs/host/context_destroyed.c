// A put uses a context that has been destroyed. The twin destroys it afterwards.
// check: -n 2 => bad-target
#include "pair.h"

static int inbox;

int main(int argc, char** argv) {
  start(argc, argv);
  shmem_ctx_t context = context_on(SHMEM_TEAM_WORLD);
  if (!fixed) shmem_ctx_destroy(context);
  shmem_ctx_int_p(context, &inbox, 1, 1 - me);  // here
  if (fixed) shmem_ctx_destroy(context);
  shmem_barrier_all();
  expect(inbox == 1);
  return finish();
}
