// Tests each family of calls, and prints "passed".
#include "tests/openshmem/check.h"

static const int answer = 42;

static int is_initialized(void) {
  int initialized = -1;
  shmem_query_initialized(&initialized);
  return initialized;
}

// An inner finalize is a barrier, and frees nothing.
static void test_nested_start(void) {
  int* word = (int*)shmem_calloc(1, sizeof *word);
  shmem_init();
  shmem_put_nbi(word, &answer, 1, next_pe());
  shmem_finalize();
  CHECK(is_initialized() == 1 && *word == answer);
  shmem_free(word);
}

static void test_second_start(void) {
  CHECK(is_initialized() == 0);
  shmem_init();
  test_nested_start();
  shmem_finalize();
  CHECK(is_initialized() == 0);
}

int main(void) {
  CHECK(is_initialized() == 0);
  int level = -1;
  CHECK(shmem_init_thread(SHMEM_THREAD_FUNNELED, &level) == 0 && level == SHMEM_THREAD_MULTIPLE);
  level = -1;
  shmem_query_thread(&level);
  CHECK(level == SHMEM_THREAD_MULTIPLE);

  int major = 0;
  int minor = 0;
  char name[SHMEM_MAX_NAME_LEN];
  shmem_info_get_version(&major, &minor);
  shmem_info_get_name(name);
  CHECK(major == 1 && minor == 6 && strcmp(name, SHMEM_VENDOR_STRING) == 0);

  test_memory();
  test_transfers();
  test_atomics();
  test_waits();
  test_teams();
  test_collectives();
  test_threads();
  test_nested_start();
  shmem_finalize();
  test_second_start();
  puts("passed");
  return 0;
}
