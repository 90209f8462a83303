// Data and flag go on a created context, but the fence is on the default one. The twin fences their
// context.
// check: -n 2 => missing-order
#include "pair.h"

static long data;
static long flag;

int main(int argc, char** argv) {
  start(argc, argv);
  shmem_ctx_t context = context_on(SHMEM_TEAM_WORLD);
  if (me == 0) {
    shmem_ctx_long_p(context, &data, 42, 1);  // here
    shmem_ctx_fence(fixed ? context : SHMEM_CTX_DEFAULT);
    shmem_ctx_long_atomic_set(context, &flag, 1, 1);
  } else {
    while (!shmem_long_test(&flag, SHMEM_CMP_NE, 0)) {
    }
    expect(data == 42);  // here
  }
  shmem_ctx_destroy(context);
  return finish();
}
