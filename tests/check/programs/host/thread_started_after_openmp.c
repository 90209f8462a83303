// OpenMP has ended the seed's control, but a later thread is still checked. In the twin the main
// thread waits for it on a condition.
// check: -n 2 => race
#include <pthread.h>

#include "pair.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bool is_filled;
static int message;
static int inbox;

static void* fill(void* argument) {
  message = 42;  // here
  if (!fixed) return argument;
  pthread_mutex_lock(&mutex);
  is_filled = true;
  pthread_cond_signal(&changed);
  pthread_mutex_unlock(&mutex);
  return argument;
}

int main(int argc, char** argv) {
  start(argc, argv);
#pragma omp parallel num_threads(2)
  shmem_fence();
  pthread_t thread;
  pthread_mutex_lock(&mutex);
  pthread_create(&thread, NULL, fill, NULL);
  while (fixed && !is_filled) pthread_cond_wait(&changed, &mutex);
  pthread_mutex_unlock(&mutex);
  shmem_int_put(&inbox, &message, 1, 1 - me);  // here
  pthread_join(thread, NULL);
  return finish();
}
