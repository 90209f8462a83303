// A loop of tests wants a flag from every PE, but none sets its own. The twin leaves the caller's
// out.
// check: -n 2 => probable-hang
#include "pair.h"

static int flags[2];

int main(int argc, char** argv) {
  start(argc, argv);
  int left_out[2] = {0};
  left_out[me] = fixed;
  shmem_int_atomic_set(&flags[me], 1, 1 - me);
  bool done = false;
  while (!done) done = shmem_int_test_all(flags, 2, left_out, SHMEM_CMP_EQ, 1);  // here
  expect(flags[1 - me] == 1);
  return finish();
}
