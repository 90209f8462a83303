#include "tests/openshmem/check.h"

static const int constants[3] = {11, 22, 33};
static const char* const relocated[1] = {"text"};
static int initialized = 7;

static void variables_and_constants_are_symmetric(void) {
  const int local = 0;
  const char* theirs = NULL;
  CHECK(shmem_g(constants + 2, next_pe()) == 33 && shmem_g(&initialized, next_pe()) == 7);
  shmem_getmem((void*)&theirs, (const void*)relocated, sizeof theirs, next_pe());
  CHECK(theirs != NULL);
  CHECK(shmem_addr_accessible(&initialized, next_pe()) && !shmem_addr_accessible(&local, 0));
  CHECK(!shmem_addr_accessible(&initialized, shmem_n_pes()));
  CHECK(shmem_pe_accessible(next_pe()) && !shmem_pe_accessible(-1));
}

static void the_heap_aligns_zeroes_and_resizes(void) {
  int* first = (int*)shmem_malloc_with_hints(sizeof(int), SHMEM_MALLOC_ATOMICS_REMOTE);
  int* aligned = (int*)shmem_align(4096, sizeof(int));
  CHECK(shmem_malloc(0) == NULL && (uintptr_t)aligned % 4096 == 0);
  shmem_p(first, shmem_my_pe() + 1, next_pe());
  int* grown = (int*)shmem_realloc(first, 1 << 16);
  CHECK(*grown == previous_pe() + 1);

  for (int pe = 0; pe < shmem_n_pes(); ++pe) {
    const int* theirs = (const int*)shmem_ptr(aligned, pe);
    const int rank = shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEM_TEAM_SHARED);
    CHECK((theirs != NULL) == (rank != -1));
  }
  shmem_free(grown);
  shmem_free(aligned);
  int* zeroed = (int*)shmem_calloc(1 << 15, sizeof(int));
  for (int i = 0; i < 1 << 15; ++i) CHECK(zeroed[i] == 0);
  shmem_free(zeroed);
}

void test_memory(void) {
  variables_and_constants_are_symmetric();
  the_heap_aligns_zeroes_and_resizes();
}
