// A thread fills a buffer and posts a semaphore, and the main thread sends the buffer without
// taking it. The twin tries until it has.
// check: -n 2 => race
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include "pair.h"

static sem_t filled;
static int message;
static int inbox;

static void* fill(void* unused) {
  message = 5;  // here
  sem_post(&filled);
  return unused;
}

int main(int argc, char** argv) {
  start(argc, argv);
  sem_init(&filled, 0, 0);
  pthread_t thread;
  pthread_create(&thread, NULL, fill, NULL);
  while (fixed && sem_trywait(&filled) != 0) sched_yield();
  shmem_int_put(&inbox, &message, 1, 1 - me);  // here
  pthread_join(thread, NULL);
  shmem_barrier_all();
  expect(inbox == 5);
  return finish();
}
