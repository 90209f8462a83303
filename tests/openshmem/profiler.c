// Replaces two functions, and checks that every other one is its own profiling name.
#include <pshmem.h>

#include "tests/openshmem/check.h"

static int puts_seen;
static int quiets_seen;

void shmem_long_p(long* dest, long value, int pe) {
  ++puts_seen;
  pshmem_long_p(dest, value, pe);
}

void shmem_quiet(void) {
  ++quiets_seen;
  pshmem_quiet();
}

typedef void (*Function)(void);
#define BOTH_NAMES(Result, name, parameters) {(Function)name, (Function)p##name},
static const volatile Function names[][2] = {BELFRY_SHMEM_CALLS(BOTH_NAMES)};

int main(void) {
  static long word;
  static long lock;
  shmem_init();
  shmem_pcontrol(1, "ignored");
  shmem_set_lock(&lock);
  shmem_p(&word, 5L, next_pe());
  shmem_quiet();
  shmem_clear_lock(&lock);
  shmem_barrier_all();
  CHECK(word == 5 && puts_seen == 1 && quiets_seen == 1);

  int replaced = 0;
  for (size_t i = 0; i < sizeof names / sizeof *names; ++i) replaced += names[i][0] != names[i][1];
  CHECK(replaced == 2);
  shmem_finalize();
  puts("passed");
  return 0;
}
