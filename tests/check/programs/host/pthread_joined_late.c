// A barrier of PEs does not wait for a PE's other thread, which is still filling the word. The twin
// joins it first.
// check: -n 2 => race
#include <pthread.h>

#include "pair.h"

static void* fill(void* cell) {
  *(int*)cell = 6;  // here
  return NULL;
}

int main(int argc, char** argv) {
  start(argc, argv);
  int* cell = shmem_calloc(1, sizeof(int));
  pthread_t thread;
  pthread_create(&thread, NULL, fill, cell);
  if (fixed) pthread_join(thread, NULL);
  shmem_barrier_all();
  expect(shmem_int_g(cell, 1 - me) == 6);  // here
  if (!fixed) pthread_join(thread, NULL);
  return finish();
}
