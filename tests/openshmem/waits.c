#include "tests/openshmem/check.h"

// The words become {0, -1, 2}, where -1 tells signed types from unsigned ones.
#define TYPED_WAITS(N, T)                                                                     \
  static void waits_##N(void) {                                                               \
    static T words[3];                                                                        \
    const T each[3] = {1, (T) - 1, 3};                                                        \
    const int only_middle[3] = {1, 0, 1};                                                     \
    const int none[3] = {1, 1, 1};                                                            \
    size_t at[3] = {9, 9, 9};                                                                 \
    shmem_p(words + 1, (T) - 1, next_pe());                                                   \
    shmem_p(words + 2, (T)2, next_pe());                                                      \
    shmem_wait(words + 1, (T)0);                                                              \
    shmem_wait_until(words + 2, SHMEM_CMP_EQ, (T)2);                                          \
    CHECK(shmem_##N##_test(words + 1, SHMEM_CMP_LT, 1) == (each[1] < each[0]));               \
    CHECK(shmem_test(words + 2, SHMEM_CMP_GE, (T)2) &&                                        \
          !shmem_test(words + 2, SHMEM_CMP_GT, (T)2));                                        \
    CHECK(shmem_test(words + 2, SHMEM_CMP_LE, (T)2) &&                                        \
          !shmem_test(words + 2, SHMEM_CMP_LT, (T)2));                                        \
    shmem_wait_until_all(words, 3, only_middle, SHMEM_CMP_NE, (T)0);                          \
    shmem_wait_until_all_vector(words, 3, only_middle, SHMEM_CMP_EQ, each);                   \
    CHECK(shmem_wait_until_any(words, 3, NULL, SHMEM_CMP_EQ, (T)2) == 2);                     \
    CHECK(shmem_wait_until_any(words, 3, none, SHMEM_CMP_EQ, (T)2) == SIZE_MAX);              \
    CHECK(shmem_wait_until_any_vector(words, 3, NULL, SHMEM_CMP_EQ, each) == 1);              \
    CHECK(shmem_wait_until_some(words, 3, at, NULL, SHMEM_CMP_NE, (T)0) == 2 && at[1] == 2);  \
    CHECK(shmem_wait_until_some_vector(words, 3, at, NULL, SHMEM_CMP_NE, each) == 2 &&        \
          at[0] == 0);                                                                        \
    CHECK(!shmem_test_all(words, 3, NULL, SHMEM_CMP_NE, (T)0));                               \
    CHECK(shmem_test_all(words, 3, none, SHMEM_CMP_NE, (T)0) == 1);                           \
    CHECK(shmem_test_all_vector(words, 3, NULL, SHMEM_CMP_LE, each));                         \
    CHECK(shmem_test_any(words, 3, NULL, SHMEM_CMP_EQ, (T)7) == SIZE_MAX);                    \
    CHECK(shmem_test_any_vector(words, 3, NULL, SHMEM_CMP_EQ, each) == 1);                    \
    CHECK(shmem_test_some(words, 3, at, only_middle, SHMEM_CMP_NE, (T)0) == 1 && at[0] == 1); \
    CHECK(shmem_test_some_vector(words, 3, at, NULL, SHMEM_CMP_GT, each) == 0);               \
  }
WAIT_TYPES(TYPED_WAITS)

static void test_lock_gives_zero_only_when_it_takes_the_lock(void) {
  static long lock;
  if (shmem_my_pe() == 0) CHECK(shmem_test_lock(&lock) == 0);
  shmem_barrier_all();
  CHECK(shmem_test_lock(&lock) == 1);
  shmem_barrier_all();
  if (shmem_my_pe() == 0) shmem_clear_lock(&lock);
}

void test_waits(void) {
#define CALL_WAITS(N, T) waits_##N();
  WAIT_TYPES(CALL_WAITS)
  test_lock_gives_zero_only_when_it_takes_the_lock();
}
