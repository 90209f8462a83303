#include "tests/openshmem/check.h"

// Each PE works on the next one's first word, and the second must stay 0.
#define EXTENDED_ATOMICS(N, T)                                    \
  static void extended_##N(shmem_ctx_t ctx) {                     \
    static T words[2];                                            \
    const int pe = next_pe();                                     \
    T old = 0;                                                    \
    shmem_atomic_set(ctx, words, (T) - 3, pe);                    \
    shmem_ctx_quiet(ctx);                                         \
    CHECK(shmem_atomic_fetch((const T*)words, pe) == (T) - 3);    \
    CHECK(shmem_##N##_atomic_swap(words, (T)4.5, pe) == (T) - 3); \
    shmem_atomic_swap_nbi(&old, words, (T)6, pe);                 \
    shmem_quiet();                                                \
    CHECK(old == (T)4.5);                                         \
    shmem_atomic_fetch_nbi(ctx, &old, words, pe);                 \
    shmem_ctx_quiet(ctx);                                         \
    CHECK(old == 6 && shmem_g(words + 1, pe) == 0);               \
  }
EXTENDED_AMO_TYPES(EXTENDED_ATOMICS)

#define STANDARD_ATOMICS(N, T)                                              \
  static void standard_##N(shmem_ctx_t ctx) {                               \
    static T words[2];                                                      \
    const int pe = next_pe();                                               \
    T old[3];                                                               \
    shmem_atomic_inc(words, pe);                                            \
    shmem_##N##_atomic_add(words, (T) - 3, pe);                             \
    shmem_quiet();                                                          \
    CHECK(shmem_atomic_fetch_inc(ctx, words, pe) == (T) - 2);               \
    CHECK(shmem_atomic_fetch_add(words, (T)10, pe) == (T) - 1);             \
    CHECK(shmem_atomic_compare_swap(words, (T)8, (T)1, pe) == 9);           \
    CHECK(shmem_ctx_##N##_atomic_compare_swap(ctx, words, 9, 20, pe) == 9); \
    shmem_atomic_fetch_inc_nbi(old, words, pe);                             \
    shmem_quiet();                                                          \
    shmem_atomic_fetch_add_nbi(old + 1, words, (T)4, pe);                   \
    shmem_quiet();                                                          \
    shmem_atomic_compare_swap_nbi(old + 2, words, (T)25, (T)30, pe);        \
    shmem_quiet();                                                          \
    CHECK(old[0] == 20 && old[1] == 21 && old[2] == 25);                    \
    CHECK(shmem_g(words, pe) == 30 && shmem_g(words + 1, pe) == 0);         \
  }
AMO_TYPES(STANDARD_ATOMICS)

// Applies each form of one operation, and C's own operator to `model`.
#define BITWISE_STEPS(T, name, op)                                                 \
  model = (T)0x5555555555555555;                                                   \
  shmem_atomic_set(&word, model, pe);                                              \
  shmem_fence();                                                                   \
  shmem_atomic##name(&word, (T)0x3333333333333333, pe);                            \
  shmem_quiet();                                                                   \
  model op(T) 0x3333333333333333;                                                  \
  CHECK(shmem_atomic_fetch##name(ctx, &word, (T)0x0f0f0f0f0f0f0f0f, pe) == model); \
  model op(T) 0x0f0f0f0f0f0f0f0f;                                                  \
  shmem_atomic_fetch##name##_nbi(&old, &word, (T)0x00ff00ff00ff00ff, pe);          \
  shmem_quiet();                                                                   \
  CHECK(old == model);                                                             \
  model op(T) 0x00ff00ff00ff00ff;                                                  \
  CHECK(shmem_g(&word, pe) == model);

#define BITWISE_ATOMICS(N, T)                \
  static void bitwise_##N(shmem_ctx_t ctx) { \
    static T word;                           \
    const int pe = next_pe();                \
    T model;                                 \
    T old;                                   \
    BITWISE_STEPS(T, _and, &=)               \
    BITWISE_STEPS(T, _or, |=)                \
    BITWISE_STEPS(T, _xor, ^=)               \
  }
BITWISE_AMO_TYPES(BITWISE_ATOMICS)

static void deprecated_atomics(void) {
  static long word;
  static int small;
  const int pe = next_pe();
  shmem_set(&word, 5L, pe);
  shmem_fence();
  shmem_inc(&word, pe);
  shmem_add(&word, 4L, pe);
  shmem_quiet();
  CHECK(shmem_finc(&word, pe) == 10);
  CHECK(shmem_fadd(&word, 9L, pe) == 11);
  CHECK(shmem_cswap(&word, 20L, 30L, pe) == 20);
  CHECK(shmem_swap(&word, 40L, pe) == 30);
  CHECK(shmem_fetch(&word, pe) == 40);
  CHECK(shmem_swap(&small, 2, pe) == 0);
  CHECK(shmem_int_fetch(&small, pe) == 2);
}

void test_atomics(void) {
  shmem_ctx_t ctx;
  CHECK(shmem_ctx_create(0, &ctx) == 0);
#define CALL_EXTENDED(N, T) extended_##N(ctx);
#define CALL_STANDARD(N, T) standard_##N(ctx);
#define CALL_BITWISE(N, T) bitwise_##N(ctx);
  EXTENDED_AMO_TYPES(CALL_EXTENDED)
  AMO_TYPES(CALL_STANDARD)
  BITWISE_AMO_TYPES(CALL_BITWISE)
  shmem_ctx_destroy(ctx);
  deprecated_atomics();
}
