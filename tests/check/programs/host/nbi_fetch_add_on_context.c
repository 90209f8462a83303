// The result of a non-blocking fetch-add is read after a fence of its context. The twin quiets the
// context.
// check: -n 3 => buffer-in-use
#include "pair.h"

static long next = 10;

int main(int argc, char** argv) {
  start(argc, argv);
  shmem_ctx_t context = context_on(SHMEM_TEAM_WORLD);
  long ticket = 0;
  shmem_ctx_long_atomic_fetch_add_nbi(context, &ticket, &next, 1, 0);  // here
  if (fixed) {
    shmem_ctx_quiet(context);
  } else {
    shmem_ctx_fence(context);
  }
  expect(ticket >= 10);  // here
  shmem_ctx_destroy(context);
  shmem_barrier_all();
  if (me == 0) expect(next == 13);
  return finish();
}
