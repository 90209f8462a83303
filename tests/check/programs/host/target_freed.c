// A get reads an object that has been freed. The twin frees it afterwards.
// check: -n 2 => bad-target
#include "pair.h"

int main(int argc, char** argv) {
  start(argc, argv);
  int* table = shmem_calloc(8, sizeof(int));
  if (!fixed) shmem_free(table);
  if (me == 0) expect(shmem_int_g(table, 1) == 0);  // here
  if (fixed) shmem_free(table);
  return finish();
}
