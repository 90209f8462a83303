// Two non-blocking signalled puts add to one counter, and a count of one is taken to mean the
// first. The twin has a signal for each.
// check: -n 2 => weak-signal
#include "pair.h"

static int inbox[2];
static uint64_t arrived[2];

int main(int argc, char** argv) {
  start(argc, argv);
  const int chunks[2] = {10, 20};
  if (me == 0) {
    uint64_t* second = &arrived[fixed ? 1 : 0];
    shmem_put_signal_nbi(inbox, chunks, 1, arrived, 1, SHMEM_SIGNAL_ADD, 1);  // here
    shmem_put_signal_nbi(inbox + 1, chunks + 1, 1, second, 1, SHMEM_SIGNAL_ADD, 1);
    shmem_quiet();
  } else {
    shmem_signal_wait_until(arrived, SHMEM_CMP_GE, 1);
    expect(inbox[0] == 10);  // here
  }
  return finish();
}
