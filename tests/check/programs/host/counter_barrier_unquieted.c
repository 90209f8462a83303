// A barrier made of counters that every PE adds to, with no quiet ahead of it. The twin has one.
// check: -n 4 => missing-order|race
#include "pair.h"

static long arrivals;
static long inbox[6];

int main(int argc, char** argv) {
  start(argc, argv);
  for (long round = 0; round < 6; ++round) {
    shmem_long_p(&inbox[round], round, (me + 1) % 4);  // here
    if (fixed) shmem_quiet();
    for (int pe = 0; pe < 4; ++pe) shmem_long_atomic_inc(&arrivals, pe);
    shmem_long_wait_until(&arrivals, SHMEM_CMP_GE, (round + 1) * 4);
    expect(inbox[round] == round);  // here
  }
  return finish();
}
