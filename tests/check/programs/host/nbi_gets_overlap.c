// Two non-blocking gets land in ranges that share one byte. In the twin the ranges only touch.
// check: -n 3 => buffer-in-use
#include "pair.h"

static char name[8];

int main(int argc, char** argv) {
  start(argc, argv);
  memset(name, 'a' + me, sizeof name);
  shmem_barrier_all();
  if (me == 0) {
    char names[16] = {0};
    shmem_getmem_nbi(names, name, 8, 1);                    // here
    shmem_getmem_nbi(names + (fixed ? 8 : 7), name, 8, 2);  // here
    shmem_quiet();
    expect(names[7] == 'b' && names[8] == 'c');
  }
  return finish();
}
