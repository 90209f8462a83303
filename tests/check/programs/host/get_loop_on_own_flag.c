// A loop of gets and quiets polls the caller's own flag, which nobody sets. The twin polls its
// peer's.
// check: -n 2 --spin-limit 500 => probable-hang
#include "pair.h"

static long flag;

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 1) flag = 1;
  shmem_barrier_all();
  while (me == 0 && shmem_long_g(&flag, fixed ? 1 : 0) == 0) shmem_quiet();  // here
  return finish();
}
