// A bare loop spins on a word next to the one that was set. The twin reads the right one.
// check: -n 2 => probable-hang
#include "pair.h"

static int flags[2];

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 0) shmem_int_p(&flags[0], 1, 1);
  shmem_barrier_all();
  if (me == 1) {
    const volatile int* flag = &flags[fixed ? 0 : 1];
    int seen = 0;
    while (seen == 0) seen = *flag;  // here
    expect(seen == 1);
  }
  return finish();
}
