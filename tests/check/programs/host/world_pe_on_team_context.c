// A team's context is given a PE's number in the world. The twin translates it.
// check: -n 4 => bad-target
#include "pair.h"

static int inbox;

int main(int argc, char** argv) {
  start(argc, argv);
  shmem_team_t upper = team_of(2, 1, 2);
  if (me == 2) {
    shmem_ctx_t context = context_on(upper);
    const int peer = fixed ? shmem_team_translate_pe(SHMEM_TEAM_WORLD, 3, upper) : 3;
    shmem_ctx_int_p(context, &inbox, 1, peer);  // here
    shmem_ctx_destroy(context);
  }
  shmem_barrier_all();
  expect(inbox == (me == 3));
  return finish();
}
