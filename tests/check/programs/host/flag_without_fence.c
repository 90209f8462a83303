// A flag may overtake the data that was put before it. The twin has a fence between them.
// check: -n 2 => missing-order
#include "pair.h"

static int flag;

int main(int argc, char** argv) {
  start(argc, argv);
  int* inbox = shmem_calloc(4, sizeof(int));
  if (me == 0) {
    const int message[4] = {1, 2, 3, 4};
    shmem_int_put(inbox, message, 4, 1);  // here
    if (fixed) shmem_fence();
    shmem_int_p(&flag, 1, 1);  // breaks
  } else {
    shmem_int_wait_until(&flag, SHMEM_CMP_EQ, 1);
    expect(inbox[3] == 4);  // here
  }
  return finish();
}
