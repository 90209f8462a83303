// Each receiving thread takes its own number in a shared count to mean its own message. The twin
// gives each pair of threads a signal.
// check: -n 2 => weak-signal|race
// build: -fopenmp
#include "pair.h"

static int inbox[2];
static uint64_t arrived[2];

int main(int argc, char** argv) {
  start(argc, argv);
#pragma omp parallel for num_threads(2) schedule(static, 1)
  for (int id = 0; id < 2; ++id) {
    uint64_t* count = &arrived[fixed ? id : 0];
    if (me == 0) {
      const int value = 10 + id;
      shmem_int_put_signal(&inbox[id], &value, 1, count, 1, SHMEM_SIGNAL_ADD, 1);  // here
    } else {
      shmem_signal_wait_until(count, SHMEM_CMP_GE, fixed ? 1 : id + 1);
      expect(inbox[id] == 10 + id);  // here
    }
  }
  return finish();
}
