// Two threads update a word of the symmetric heap outside a critical section. The twin has one.
// check: -n 2 => race
// build: -fopenmp
#include "pair.h"

int main(int argc, char** argv) {
  start(argc, argv);
  int* total = shmem_calloc(1, sizeof(int));
#pragma omp parallel num_threads(2)
  {
    if (fixed) {
#pragma omp critical
      *total += 1;
    } else {
      ++*total;  // here
    }
  }
  shmem_barrier_all();
  expect(shmem_int_g(total, 1 - me) == 2);
  return finish();
}
