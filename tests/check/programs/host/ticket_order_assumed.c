// The program has no race, but fails unless tickets are drawn in the order of the PEs. The twin
// accepts any order.
// check: -n 3 => failure
#include "pair.h"

static int next;

int main(int argc, char** argv) {
  start(argc, argv);
  const int ticket = shmem_int_atomic_fetch_inc(&next, 0);
  if (!fixed && ticket != me) shmem_global_exit(3);
  shmem_barrier_all();
  expect(ticket < 3 && shmem_int_g(&next, 0) == 3);
  return finish();
}
