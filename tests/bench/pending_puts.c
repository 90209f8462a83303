// A job for measuring the checker's memory: PE 0 issues puts and completes none until the end. Its
// arguments are their number and the words in each.
#include <shmem.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  shmem_init();
  const size_t puts = argc > 1 ? strtoul(argv[1], NULL, 10) : 1000000;
  const size_t words = argc > 2 ? strtoul(argv[2], NULL, 10) : 1;
  long* from = shmem_calloc(puts * words, sizeof(long));
  long* to = shmem_calloc(puts * words, sizeof(long));
  if (from == NULL || to == NULL) return 1;
  for (size_t i = 0; i < puts && shmem_my_pe() == 0; ++i) {
    shmem_long_put_nbi(to + i * words, from + i * words, words, 1);
  }
  shmem_finalize();
  return 0;
}
