#include <pthread.h>

#include "tests/openshmem/check.h"

enum { thread_count = 3, turns = 10 };

static long shared_lock;
static long guarded_count;
static long atomic_count;

static void* take_turns(void* unused) {
  shmem_ctx_t ctx;
  CHECK(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx) == 0);
  for (int turn = 0; turn < turns; ++turn) {
    shmem_atomic_inc(ctx, &atomic_count, 0);
    shmem_atomic_fetch_inc(&atomic_count, 0);
    shmem_set_lock(&shared_lock);
    shmem_p(&guarded_count, shmem_g(&guarded_count, 0) + 1, 0);
    shmem_clear_lock(&shared_lock);
  }
  shmem_ctx_destroy(ctx);
  return unused;
}

void test_threads(void) {
  pthread_t threads[thread_count];
  for (int i = 0; i < thread_count; ++i) {
    CHECK(pthread_create(threads + i, NULL, take_turns, NULL) == 0);
  }
  for (int i = 0; i < thread_count; ++i) CHECK(pthread_join(threads[i], NULL) == 0);
  shmem_barrier_all();
  const long total = shmem_n_pes() * thread_count * turns;
  CHECK(shmem_g(&guarded_count, 0) == total && shmem_g(&atomic_count, 0) == 2 * total);
}
