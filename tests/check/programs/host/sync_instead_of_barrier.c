// A sync does not complete the put to the next PE. The twin uses a barrier.
// check: -n 3 => missing-order
#include "pair.h"

int main(int argc, char** argv) {
  start(argc, argv);
  int* halo = shmem_calloc(1, sizeof(int));
  shmem_int_p(halo, me + 1, (me + 1) % 3);  // here
  if (fixed) {
    shmem_barrier_all();
  } else {
    shmem_sync_all();
  }
  expect(*halo == (me + 2) % 3 + 1);  // here
  return finish();
}
