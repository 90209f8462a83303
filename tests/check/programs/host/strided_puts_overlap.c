// Strides of 2 and 3 from neighbouring bytes meet at byte 4. In the twin both strides are 2, so the
// bytes interleave.
// check: -n 3 => race
#include "pair.h"

static char woven[16];

int main(int argc, char** argv) {
  start(argc, argv);
  const char marks[4] = {'w', 'x', 'y', 'z'};
  if (me == 1) shmem_char_iput(woven, marks, 2, 1, 4, 0);                  // here
  if (me == 2) shmem_char_iput(woven + 1, marks, fixed ? 2 : 3, 1, 4, 0);  // here
  shmem_barrier_all();
  if (me == 0) expect(strcmp(woven, "wwxxyyzz") == 0);
  return finish();
}
