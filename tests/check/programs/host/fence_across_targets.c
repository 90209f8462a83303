// A fence orders puts to each PE separately, so PE 2's flag says nothing of the data sent to PE 1.
// The twin calls quiet.
// check: -n 3 => missing-order
#include "pair.h"

static int data;
static int flag;

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 0) {
    shmem_int_p(&data, 42, 1);  // here
    if (fixed) {
      shmem_quiet();
    } else {
      shmem_fence();
    }
    shmem_int_atomic_set(&flag, 1, 2);
  } else if (me == 2) {
    shmem_int_wait_until(&flag, SHMEM_CMP_EQ, 1);
    expect(shmem_int_g(&data, 1) == 42);  // here
  }
  return finish();
}
