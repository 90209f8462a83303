// Tests each family of calls, and prints "passed".
#include "tests/openshmem/check.h"

int main(void) {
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
  CHECK(major == 1 && minor == 5 && strcmp(name, SHMEM_VENDOR_STRING) == 0);

  test_memory();
  test_transfers();
  test_atomics();
  test_waits();
  test_teams();
  test_collectives();
  test_threads();
  shmem_finalize();
  puts("passed");
  return 0;
}
