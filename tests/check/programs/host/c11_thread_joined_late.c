// A PE sends a word before it joins the C11 thread that writes it. The twin joins first.
// check: -n 2 => race
#include <threads.h>

#include "pair.h"

static long flag;
static long outbox;
static long inbox;

static int produce(void* unused) {
  (void)unused;
  thrd_sleep(&(struct timespec){.tv_sec = 100}, NULL);
  shmem_long_atomic_set(&flag, 1, me);
  thrd_yield();
  outbox = 7;  // here
  return -3;
}

int main(int argc, char** argv) {
  start(argc, argv);
  thrd_t thread;
  int result = 0;
  thrd_create(&thread, produce, NULL);
  shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
  if (fixed) thrd_join(thread, &result);
  shmem_long_put(&inbox, &outbox, 1, 1 - me);  // here
  if (!fixed) thrd_join(thread, &result);
  shmem_barrier_all();
  expect(inbox == 7 && result == -3);
  return finish();
}
