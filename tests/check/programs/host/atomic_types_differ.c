// Atomics on an int and on a float meet on one word. In the twin both are on an int.
// check: -n 2 => atomicity
#include "pair.h"

int main(int argc, char** argv) {
  start(argc, argv);
  void* word = shmem_calloc(1, sizeof(int));
  if (me == 0 || fixed) {
    shmem_int_atomic_swap(word, 5, 0);  // here
  } else {
    shmem_float_atomic_swap(word, 5.0F, 0);  // here
  }
  shmem_barrier_all();
  expect(shmem_int_atomic_fetch(word, 0) == 5);
  return finish();
}
