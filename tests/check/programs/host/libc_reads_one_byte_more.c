// The C library reads a byte that a put is writing. In the twin the put starts one byte later.
// check: -n 2 => race
#include <stdlib.h>

#include "pair.h"

static char text[16] = "12 abc,de";
static const char same[sizeof text] = "12 abc,de";

#define READS(bytes, right)                                                          \
  shmem_barrier_all();                                                               \
  if (me == 0) shmem_putmem(text + (bytes) - !fixed, same + (bytes) - !fixed, 1, 1); \
  expect(right)

int main(int argc, char** argv) {
  start(argc, argv);
  char out[32];
  READS(3, strcmp(text, "12x") < 0);                                        // each
  READS(3, strtol(text, NULL, 10) == 12);                                   // each
  READS(3, strchr(text, ' ') == text + 2);                                  // each
  READS(3, snprintf(out, sizeof out, "%.1f%%%*.*s", 1., 4, 3, text) == 8);  // each
  READS(6, fwrite(text, 2, 3, stdout) == 3);                                // each
  return finish();
}
