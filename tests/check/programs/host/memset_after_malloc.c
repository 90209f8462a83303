// A peer's put may land before the owner has cleared the new allocation. The twin has a barrier
// after the memset.
// check: -n 2 => race
#include "pair.h"

int main(int argc, char** argv) {
  start(argc, argv);
  int* table = shmem_malloc(32 * sizeof(int));
  memset(table, 0, 32 * sizeof(int));  // here
  if (fixed) shmem_barrier_all();
  shmem_int_p(&table[17], 1, 1 - me);  // here
  shmem_barrier_all();
  expect(table[17] == 1);
  return finish();
}
