#include "tests/openshmem/check.h"

enum { most_pes = 4 };

// Element i of a PE's source. Sums and products over the PEs fit every type.
static int share(int pe, int i) { return 1 + (pe + i * i + i / 3) % 3; }

// Each checks the result of `call` among `n` PEs, of which rank r is PE `r * step`.
#define CHECK_BROADCAST(T, call, at_root)                                                      \
  memset(dest, 0, sizeof dest);                                                                \
  call;                                                                                        \
  for (int i = 0; i < 3; ++i) {                                                                \
    CHECK(dest[i] == (T)(i < 2 && (rank != n - 1 || at_root) ? share((n - 1) * step, i) : 0)); \
  }
#define CHECK_FCOLLECT(T, call) \
  call;                         \
  for (int i = 0; i < 2 * n; ++i) CHECK(dest[i] == (T)share(i / 2 * step, i % 2));
#define CHECK_COLLECT(T, call)                                              \
  call;                                                                     \
  for (int r = 0, at = 0; r < n; ++r) {                                     \
    for (int i = 0; i < r; ++i) CHECK(dest[at++] == (T)share(r * step, i)); \
  }
#define CHECK_ALLTOALL(T, call, dst, sst) \
  call;                                   \
  for (int r = 0; r < n; ++r) CHECK(dest[r * dst] == (T)share(r * step, rank * sst));
#define CHECK_REDUCTION(T, call, combined) \
  call;                                    \
  for (int i = 0; i < 3; ++i) {            \
    int a = share(0, i);                   \
    for (int r = 1; r < n; ++r) {          \
      const int b = share(r * step, i);    \
      a = combined;                        \
    }                                      \
    CHECK(dest[i] == (T)a);                \
  }
#define CHECK_SCAN(T, call, ranks)                      \
  CHECK(call == 0);                                     \
  for (int i = 0; i < 3; ++i) {                         \
    int sum = 0;                                        \
    for (int r = 0; r < ranks; ++r) sum += share(r, i); \
    CHECK(dest[i] == (T)sum);                           \
  }

#define PREPARE(T, stride)                         \
  static T source[3 * most_pes];                   \
  static T dest[3 * most_pes];                     \
  const int step = stride;                         \
  const int n = (shmem_n_pes() + step - 1) / step; \
  for (int i = 0; i < 3 * most_pes; ++i) source[i] = (T)share(shmem_my_pe(), i);

#define TYPED_COLLECTIVES(N, T)                                                      \
  static void collectives_##N(shmem_team_t team) {                                   \
    PREPARE(T, 1)                                                                    \
    const int rank = shmem_my_pe();                                                  \
    CHECK_BROADCAST(T, CHECK(shmem_broadcast(team, dest, source, 2, n - 1) == 0), 1) \
    CHECK_FCOLLECT(T, shmem_##N##_fcollect(team, dest, source, 2))                   \
    CHECK_COLLECT(T, shmem_collect(team, dest, source, (size_t)rank))                \
    CHECK_ALLTOALL(T, shmem_alltoall(team, dest, source, 1), 1, 1)                   \
    CHECK_ALLTOALL(T, shmem_alltoalls(team, dest, source, 3, 2, 1), 3, 2)            \
    CHECK_REDUCTION(T, CHECK(shmem_sum_reduce(team, dest, source, 3) == 0), a + b)   \
    CHECK_REDUCTION(T, shmem_prod_reduce(team, dest, source, 3), a* b)               \
    CHECK_REDUCTION(T, shmem_max_reduce(team, dest, source, 3), a > b ? a : b)       \
    CHECK_REDUCTION(T, shmem_##N##_min_reduce(team, dest, source, 3), a < b ? a : b) \
    CHECK_SCAN(T, shmem_sum_inscan(team, dest, source, 3), rank + 1)                 \
    CHECK_SCAN(T, shmem_##N##_sum_exscan(team, dest, source, 3), rank)               \
  }
RMA_TYPES(TYPED_COLLECTIVES)

#define BITWISE_REDUCTIONS(N, T)                                             \
  static void reductions_##N(shmem_team_t team) {                            \
    PREPARE(T, 1)                                                            \
    CHECK_REDUCTION(T, shmem_and_reduce(team, dest, source, 3), a& b)        \
    CHECK_REDUCTION(T, shmem_or_reduce(team, dest, source, 3), a | b)        \
    CHECK_REDUCTION(T, shmem_##N##_xor_reduce(team, dest, source, 3), a ^ b) \
  }
INTEGER_TYPES(BITWISE_REDUCTIONS)

static void complex_product(void) {
  static double _Complex value;
  double parts[2] = {1, 1};
  double wanted[2] = {1, 0};
  for (int pe = 0; pe < shmem_n_pes(); ++pe) {
    const double real = wanted[0] - wanted[1];
    wanted[1] += wanted[0];
    wanted[0] = real;
  }
  memcpy(&value, parts, sizeof value);
  shmem_prod_reduce(SHMEM_TEAM_WORLD, &value, &value, 1);
  memcpy(parts, &value, sizeof value);
  CHECK(parts[0] == wanted[0] && parts[1] == wanted[1]);
}

static void complex_scan(void) {
  static float _Complex value;
  float parts[2] = {1, -2};
  memcpy(&value, parts, sizeof value);
  shmem_sum_exscan(SHMEM_TEAM_WORLD, &value, &value, 1);
  memcpy(parts, &value, sizeof value);
  CHECK(parts[0] == (float)shmem_my_pe() && parts[1] == -2 * parts[0]);
}

// Among the even PEs. A barrier between two calls frees their pSync.
#define SET 0, 1, n, psync
#define THEN_BARRIER(call) call, shmem_barrier(0, 1, n, barrier_sync)
#define ACTIVE_SET_COLLECTIVES(bits, N, T)                                                     \
  static void active_set_##bits(void) {                                                        \
    static long psync[SHMEM_SYNC_SIZE];                                                        \
    static long barrier_sync[SHMEM_BARRIER_SYNC_SIZE];                                         \
    static T work[2 + SHMEM_REDUCE_MIN_WRKDATA_SIZE];                                          \
    PREPARE(T, 2)                                                                              \
    const int rank = shmem_my_pe() / 2;                                                        \
    CHECK_BROADCAST(T, THEN_BARRIER(shmem_broadcast##bits(dest, source, 2, n - 1, SET)), 0)    \
    CHECK_FCOLLECT(T, THEN_BARRIER(shmem_fcollect##bits(dest, source, 2, SET)))                \
    CHECK_COLLECT(T, THEN_BARRIER(shmem_collect##bits(dest, source, (size_t)rank, SET)))       \
    CHECK_ALLTOALL(T, THEN_BARRIER(shmem_alltoall##bits(dest, source, 1, SET)), 1, 1)          \
    CHECK_ALLTOALL(T, THEN_BARRIER(shmem_alltoalls##bits(dest, source, 3, 2, 1, SET)), 3, 2)   \
    CHECK_REDUCTION(                                                                           \
        T, THEN_BARRIER(shmem_##N##_sum_to_all(dest, source, 3, 0, 1, n, work, psync)), a + b) \
    THEN_BARRIER(shmem_sync(SET));                                                             \
    for (int i = 0; i < SHMEM_SYNC_SIZE; ++i) CHECK(psync[i] == SHMEM_SYNC_VALUE);             \
  }
ACTIVE_SET_COLLECTIVES(32, int, int)
ACTIVE_SET_COLLECTIVES(64, long, long)

void test_collectives(void) {
  CHECK(shmem_n_pes() <= most_pes);
#define CALL_COLLECTIVES(N, T) collectives_##N(SHMEM_TEAM_WORLD);
#define CALL_REDUCTIONS(N, T) reductions_##N(SHMEM_TEAM_WORLD);
  RMA_TYPES(CALL_COLLECTIVES)
  INTEGER_TYPES(CALL_REDUCTIONS)
  complex_product();
  complex_scan();
  if (shmem_my_pe() % 2 == 0) {
    active_set_32();
    active_set_64();
  }
  CHECK(shmem_sync(SHMEM_TEAM_WORLD) == 0);
}
