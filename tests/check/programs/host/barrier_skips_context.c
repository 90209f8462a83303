// A barrier completes only the default context, and the strided put is on another. The twin quiets
// that one first.
// check: -n 2 => missing-order
#include "pair.h"

static short column[8];

int main(int argc, char** argv) {
  start(argc, argv);
  shmem_ctx_t context = context_on(SHMEM_TEAM_WORLD);
  const short row[4] = {1, 2, 3, 4};
  shmem_ctx_short_iput(context, column, row, 2, 1, 4, 1 - me);  // here
  if (fixed) shmem_ctx_quiet(context);
  shmem_barrier_all();
  expect(column[5] == 0);
  expect(column[6] == 4);  // here
  shmem_ctx_destroy(context);
  return finish();
}
