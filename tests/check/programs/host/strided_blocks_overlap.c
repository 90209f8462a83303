// Two block-strided puts start one element apart, with blocks of two. In the twin they interleave.
// check: -n 2 => race
#include "pair.h"

static int woven[8];

int main(int argc, char** argv) {
  start(argc, argv);
  const int source[4] = {1, 2, 3, 4};
  shmem_int_ibput(woven + me * (fixed ? 2 : 1), source, 4, 2, 2, 2, 0);  // here
  shmem_barrier_all();
  if (me == 0) expect(woven[1] == 2 && woven[6] == 3);
  return finish();
}
