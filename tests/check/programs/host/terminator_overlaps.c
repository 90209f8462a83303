// Each PE puts a three-letter name with its terminator, which is the first byte of the next PE's
// slot. The twin sends three bytes.
// check: -n 3 => race
#include "pair.h"

int main(int argc, char** argv) {
  start(argc, argv);
  char* names = shmem_calloc(10, 1);
  const char name[4] = {'p', 'e', (char)('0' + me), 0};
  shmem_putmem(names + 3 * me, name, fixed ? 3 : 4, 0);  // here
  shmem_barrier_all();
  if (me == 0) expect(strcmp(names, "pe0pe1pe2") == 0);
  return finish();
}
