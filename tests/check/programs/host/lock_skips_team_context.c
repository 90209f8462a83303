// Clearing a lock completes the default context only, and the guarded put is on a team's. The twin
// quiets that context.
// check: -n 3 => missing-order
#include "pair.h"

static long lock;
static int balance;

int main(int argc, char** argv) {
  start(argc, argv);
  shmem_team_t team = team_of(1, 1, 2);
  if (me == 1) shmem_set_lock(&lock);
  shmem_barrier_all();
  if (me == 1) {
    shmem_ctx_t context = context_on(team);
    shmem_ctx_int_p(context, &balance, 30, 1);  // here
    if (fixed) shmem_ctx_quiet(context);
    shmem_clear_lock(&lock);
    shmem_team_sync(SHMEM_TEAM_WORLD);
    shmem_ctx_destroy(context);
  } else {
    shmem_set_lock(&lock);
    expect(shmem_int_g(&balance, 2) == 30);  // here
    shmem_clear_lock(&lock);
    shmem_team_sync(SHMEM_TEAM_WORLD);
  }
  return finish();
}
