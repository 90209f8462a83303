// One thread puts from a record while another updates it without the mutex. In the twin both hold
// it.
// check: -n 2 => race
#include <pthread.h>

#include "pair.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int record = 1;
static int inbox;

static void* update(void* argument) {
  if (fixed) pthread_mutex_lock(&mutex);
  record = 2;  // here
  if (fixed) pthread_mutex_unlock(&mutex);
  return argument;
}

int main(int argc, char** argv) {
  start(argc, argv);
  pthread_t thread;
  pthread_create(&thread, NULL, update, NULL);
  pthread_mutex_lock(&mutex);
  shmem_int_put(&inbox, &record, 1, 1 - me);  // here
  pthread_mutex_unlock(&mutex);
  pthread_join(thread, NULL);
  shmem_barrier_all();
  expect(inbox == 1 || inbox == 2);
  return finish();
}
