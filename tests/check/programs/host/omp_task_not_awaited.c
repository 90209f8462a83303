// A word is read while a task may still be fetching it. The twin waits, in each way that there is.
// check: -n 2 => race
// build: -fopenmp
#include "pair.h"

int omp_get_thread_num(void);  // Clang, which lints this, may have no <omp.h>.

static long theirs = 5;
static long own;
#pragma omp threadprivate(own)

static void fetch(long* to) {
  shmem_long_get(to, &theirs, 1, 1 - me);  // here
}

static long depth_of(int depth) {
  long below = 0;
  if (depth == 0) fetch(&below);
  if (depth == 0) return below;
#pragma omp task shared(below)
  below = depth_of(depth - 1);
#pragma omp taskwait
  return below;
}

static void order_tasks(long* words) {
#pragma omp taskgroup
#pragma omp task
#pragma omp task
  fetch(words);
#pragma omp task if (false)
  fetch(words);
#pragma omp task depend(out : words[0])
  fetch(words);
#pragma omp task depend(in : words[0])
  expect(words[0] == 5);
#pragma omp task depend(mutexinoutset : words[0])
  fetch(words);
#pragma omp taskwait depend(in : words[0])
#pragma omp taskloop num_tasks(4)
  for (int i = 0; i < 4; ++i) fetch(words + i);
  expect(words[0] + words[3] == 10 && depth_of(70) == 5);
  // Tasks on one thread may share what is that thread's.
  for (int i = 0; i < 3; ++i) {
#pragma omp task
    fetch(&own);
#pragma omp task
    fetch(words + omp_get_thread_num());
  }
#pragma omp task
  fetch(words + 3);
}

int main(int argc, char** argv) {
  start(argc, argv);
  long copy = 0;
  long words[4] = {0};
#pragma omp parallel num_threads(2)
  {
#pragma omp single
    {
#pragma omp task shared(copy)
      fetch(&copy);
      if (fixed) {
#pragma omp taskwait
      }
      expect(copy == 5);  // here
      order_tasks(words);
    }
    expect(words[3] == 5);
  }
  return finish();
}
