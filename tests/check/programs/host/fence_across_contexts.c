// Data and flag go on different contexts, which no fence orders. The twin quiets the data's
// context.
// check: -n 2 => missing-order
#include "pair.h"

static int data;
static int flag;

int main(int argc, char** argv) {
  start(argc, argv);
  shmem_ctx_t bulk = context_on(SHMEM_TEAM_WORLD);
  if (me == 0) {
    shmem_ctx_int_p(bulk, &data, 42, 1);  // here
    if (fixed) {
      shmem_ctx_quiet(bulk);
    } else {
      shmem_ctx_fence(bulk);
    }
    shmem_fence();
    shmem_int_atomic_inc(&flag, 1);
  } else {
    shmem_int_wait_until(&flag, SHMEM_CMP_GT, 0);
    expect(data == 42);  // here
  }
  shmem_ctx_destroy(bulk);
  return finish();
}
