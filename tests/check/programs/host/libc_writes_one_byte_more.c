// The C library writes a byte that a put is sending. In the twin the put starts one byte later.
// check: -n 2 => buffer-in-use
#include "pair.h"

static char outbox[16];
static char inbox;

#define WRITES(bytes, right)                                      \
  outbox[0] = 0;                                                  \
  shmem_putmem_nbi(&inbox, outbox + (bytes) - !fixed, 1, 1 - me); \
  expect(right);                                                  \
  shmem_quiet()

int main(int argc, char** argv) {
  start(argc, argv);
  char lines[] = "abcde";
  FILE* file = fmemopen(lines, strlen(lines), "r");
  WRITES(7, snprintf(outbox, sizeof outbox, "next %d", 2) == 6);  // each
  WRITES(3, sscanf("7 ab", "%*d %9s", outbox) == 1);              // each
  WRITES(5, fread(outbox, 1, sizeof outbox, file) == 5);          // each
  fclose(file);
  return finish();
}
