// The result of a get on a created context is copied after a quiet of the default one. The twin
// quiets the get's context.
// check: -n 2 => buffer-in-use
#include "pair.h"

static int values[16] = {[9] = 5};
static int landing[16];

int main(int argc, char** argv) {
  start(argc, argv);
  shmem_ctx_t context = context_on(SHMEM_TEAM_WORLD);
  int copy[16];
  shmem_ctx_int_get_nbi(context, landing, values, 16, 1 - me);  // here
  shmem_ctx_quiet(fixed ? context : SHMEM_CTX_DEFAULT);
  memcpy(copy, landing, sizeof copy);  // here
  expect(copy[9] == 5);
  shmem_ctx_destroy(context);
  return finish();
}
