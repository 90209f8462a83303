/* A program in the style of SGI's SHMEM, which is valid C89 and never finalizes. Its argument names
 * a way for the last PE to go wrong. */
#include <mpp/shmem.h>
#include <stdio.h>
#include <string.h>

static long psync[_SHMEM_BARRIER_SYNC_SIZE];

static int misbehave(const char* how, long* word) {
  long local = 0;
  if (strcmp(how, "global-exit") == 0) shmem_global_exit(7);
  if (strcmp(how, "invalid-context") == 0) shmem_ctx_long_p(SHMEM_CTX_INVALID, word, 1, 0);
  if (strcmp(how, "bad-stride") == 0) shmem_barrier(0, -1, 1, psync);
  if (strcmp(how, "bad-comparison") == 0) shmem_wait_until(word, 9, 1L);
  if (strcmp(how, "private-target") == 0) shmem_long_iput(&local, word, 1, 1, 1, 0);
  return 5;
}

int main(int argc, char** argv) {
  long* word;
  start_pes(0);
  start_pes(0);
  word = shrealloc(shmemalign(64, sizeof *word), 2 * sizeof *word);
  shfree(shmalloc(2 << 20));
  if (argc > 1 && _my_pe() == _num_pes() - 1) return misbehave(argv[1], word);
  shmem_udcflush();
  shmem_long_p(word, 1, (_my_pe() + 1) % _num_pes());
  shmem_wait(word, 0L);
  shmem_barrier(0, 0, _num_pes(), psync);
  puts("passed");
  return 0;
}
