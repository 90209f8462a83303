// A PE reads back its own put, which may not have arrived. The twin calls quiet between them.
// check: -n 2 => missing-order
#include "pair.h"

int main(int argc, char** argv) {
  start(argc, argv);
  long* cell = shmem_calloc(1, sizeof(long));
  if (me == 0) {
    shmem_long_p(cell, 5, 1);  // here
    if (fixed) shmem_quiet();
    expect(shmem_long_g(cell, 1) == 5);  // here
  }
  return finish();
}
