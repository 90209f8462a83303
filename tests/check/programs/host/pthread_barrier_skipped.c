// The main thread reads what another fetches without meeting it. The twin meets it at a pthread
// barrier.
// check: -n 2 => race
#include <pthread.h>

#include "pair.h"

static pthread_barrier_t fetched;
static int value = 9;

static void* fetch(void* copy) {
  shmem_int_get(copy, &value, 1, 1 - me);  // here
  if (fixed) pthread_barrier_wait(&fetched);
  return NULL;
}

int main(int argc, char** argv) {
  start(argc, argv);
  int copy = 0;
  pthread_barrier_init(&fetched, NULL, 2);
  pthread_t thread;
  pthread_create(&thread, NULL, fetch, &copy);
  if (fixed) pthread_barrier_wait(&fetched);
  expect(copy == 9);  // here
  pthread_join(thread, NULL);
  pthread_barrier_destroy(&fetched);
  return finish();
}
