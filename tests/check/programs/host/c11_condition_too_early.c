// A C11 thread says that a word is ready before it writes it. The twin writes it first.
// check: -n 2 => race
#include <threads.h>

#include "pair.h"

static mtx_t mutex;
static cnd_t changed;
static bool ready;
static long outbox;
static long inbox;

static int produce(void* unused) {
  (void)unused;
  if (fixed) outbox = 7;
  mtx_lock(&mutex);
  ready = true;
  cnd_signal(&changed);
  mtx_unlock(&mutex);
  if (!fixed) outbox = 7;  // here
  return 0;
}

int main(int argc, char** argv) {
  start(argc, argv);
  mtx_init(&mutex, mtx_plain);
  cnd_init(&changed);
  thrd_t thread;
  thrd_create(&thread, produce, NULL);
  mtx_lock(&mutex);
  while (!ready) cnd_wait(&changed, &mutex);
  mtx_unlock(&mutex);
  shmem_long_put(&inbox, &outbox, 1, 1 - me);  // here
  thrd_join(thread, NULL);
  shmem_barrier_all();
  expect(inbox == 7);
  return finish();
}
