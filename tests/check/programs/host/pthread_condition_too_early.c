// A progress thread announces a message before it has waited for the signal. The twin waits first.
// check: -n 2 => race
#include <pthread.h>

#include "pair.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bool ready;
static int inbox;
static uint64_t arrived;

static void* progress(void* argument) {
  if (fixed) shmem_signal_wait_until(&arrived, SHMEM_CMP_EQ, 1);
  pthread_mutex_lock(&mutex);
  ready = true;
  pthread_cond_signal(&changed);
  pthread_mutex_unlock(&mutex);
  if (!fixed) shmem_signal_wait_until(&arrived, SHMEM_CMP_EQ, 1);
  return argument;
}

int main(int argc, char** argv) {
  start(argc, argv);
  if (me == 0) {
    const int value = 42;
    shmem_int_put_signal(&inbox, &value, 1, &arrived, 1, SHMEM_SIGNAL_SET, 1);  // here
  } else {
    pthread_t thread;
    pthread_create(&thread, NULL, progress, NULL);
    pthread_mutex_lock(&mutex);
    while (!ready) pthread_cond_wait(&changed, &mutex);
    pthread_mutex_unlock(&mutex);
    expect(inbox == 42);  // here
    pthread_join(thread, NULL);
  }
  return finish();
}
