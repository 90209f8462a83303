// taskwait waits for a task, but not for the task that it made. The twin has a taskgroup.
// check: -n 2 => race
// build: -fopenmp
#include "pair.h"

static long theirs = 5;
static long copy;

static void fetch_later(void) {
#pragma omp task
#pragma omp task
  shmem_long_get(&copy, &theirs, 1, 1 - me);  // here
}

int main(int argc, char** argv) {
  start(argc, argv);
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    if (fixed) {  // NOLINT(bugprone-branch-clone): their pragmas differ.
#pragma omp taskgroup
      fetch_later();
    } else {
      fetch_later();
#pragma omp taskwait
    }
    expect(copy == 5);  // here
  }
  return finish();
}
