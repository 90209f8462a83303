// The main thread calls quiet before it has joined the thread that issues the get, so the quiet
// need not cover it. The twin joins first.
// check: -n 2 => buffer-in-use|missing-order|race
#include <pthread.h>

#include "pair.h"

static int value = 9;
static int copy;

static void* fetch(void* argument) {
  shmem_int_get_nbi(&copy, &value, 1, 1 - me);  // here
  return argument;
}

int main(int argc, char** argv) {
  start(argc, argv);
  pthread_t thread;
  pthread_create(&thread, NULL, fetch, NULL);
  if (!fixed) shmem_quiet();
  pthread_join(thread, NULL);
  if (fixed) shmem_quiet();
  expect(copy == 9);  // here
  return finish();
}
