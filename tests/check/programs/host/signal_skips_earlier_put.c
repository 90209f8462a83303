// A signal vouches for its own call's data, not for the header put before it. The twin fences after
// the header.
// check: -n 2 => missing-order|weak-signal
#include "pair.h"

static int header;
static int body[2];
static uint64_t arrived;

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 0) {
    const int message[2] = {5, 6};
    shmem_int_p(&header, 2, 1);  // here
    if (fixed) shmem_fence();
    shmem_int_put_signal(body, message, 2, &arrived, 1, SHMEM_SIGNAL_SET, 1);
  } else {
    while (shmem_signal_fetch(&arrived) == 0) {
    }
    expect(body[1] == 6);
    expect(header == 2);  // here
  }
  return finish();
}
