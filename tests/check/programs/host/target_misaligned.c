// An atomic is aimed at an odd offset of a packed record. The twin's offset is aligned.
// check: -n 2 => bad-target
#include "pair.h"

int main(int argc, char** argv) {
  start(argc, argv);
  char* record = shmem_calloc(32, 1);
  void* counter = record + (fixed ? 8 : 3);
  if (me == 0) expect(shmem_long_atomic_fetch_inc(counter, 1) == 0);  // here
  return finish();
}
