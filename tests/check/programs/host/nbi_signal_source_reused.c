// The stack buffer of a non-blocking signalled put is refilled for the next message. The twin
// alternates between two buffers.
// check: -n 2 => buffer-in-use
#include "pair.h"

static int inbox[2];
static uint64_t arrived;

int main(int argc, char** argv) {
  start(argc, argv);
  int staging[2] = {0};
  if (me == 0) {
    for (int i = 0; i < 2; ++i) {
      int* slot = &staging[fixed ? i : 0];
      *slot = i + 1;                                                                   // here
      shmem_int_put_signal_nbi(&inbox[i], slot, 1, &arrived, 1, SHMEM_SIGNAL_ADD, 1);  // here
    }
    shmem_quiet();
  } else {
    shmem_signal_wait_until(&arrived, SHMEM_CMP_EQ, 2);
    expect(inbox[0] == 1 && inbox[1] == 2);
  }
  return finish();
}
