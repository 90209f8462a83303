// Each PE allocates only as much as it needs itself. In the twin all ask for the largest size.
// check: -n 2 => mismatch
#include "pair.h"

int main(int argc, char** argv) {
  start(argc, argv);
  const size_t count = fixed ? 32 : 16 * (size_t)(me + 1);
  int* table = shmem_malloc(count * sizeof(int));  // here
  shmem_int_p(table, 3, 1 - me);
  shmem_barrier_all();
  expect(*table == 3);
  return finish();
}
