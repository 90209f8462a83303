// One thread sends an array that a loop marked nowait may still be filling. The twin adds a
// barrier.
// check: -n 2 => race
// build: -fopenmp
#include "pair.h"

static int message[8];
static int inbox[8];

int main(int argc, char** argv) {
  start(argc, argv);
#pragma omp parallel num_threads(2)
  {
#pragma omp for schedule(static) nowait
    for (int i = 0; i < 8; ++i) {
      message[i] = i;  // here
    }
    if (fixed) {
#pragma omp barrier
    }
#pragma omp master
    shmem_int_put(inbox, message, 8, 1 - me);  // here
  }
  shmem_barrier_all();
  expect(inbox[7] == 7);
  return finish();
}
