// A relaxed C11 flag does not hand a buffer to the thread that sends it. The twin releases and
// acquires.
// check: -n 2 => memory-order
#include <pthread.h>
#include <stdatomic.h>

#include "pair.h"

static atomic_int filled;
static int message;
static int inbox;

static void* fill(void* argument) {
  message = 42;  // here
  if (fixed) {
    atomic_store_explicit(&filled, 1, memory_order_release);
  } else {
    atomic_store_explicit(&filled, 1, memory_order_relaxed);
  }
  return argument;
}

int main(int argc, char** argv) {
  start(argc, argv);
  pthread_t thread;
  pthread_create(&thread, NULL, fill, NULL);
  while (!atomic_load_explicit(&filled, memory_order_relaxed)) {
  }
  if (fixed) atomic_thread_fence(memory_order_acquire);
  shmem_int_put(&inbox, &message, 1, 1 - me);  // here
  pthread_join(thread, NULL);
  shmem_barrier_all();
  expect(inbox == 42);
  return finish();
}
