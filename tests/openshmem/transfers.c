#include "tests/openshmem/check.h"

// Element i of a PE's data. It fits every type, and is never 0.
static int datum(int pe, int i) { return 1 + pe * 8 + i; }

// Each element of `far` gets its own form of put, and then its own form of get.
#define TYPED_TRANSFERS(N, T)                                                         \
  static void transfers_##N(shmem_ctx_t ctx) {                                        \
    static T far[9];                                                                  \
    static uint64_t word;                                                             \
    T mine[8];                                                                        \
    T back[9] = {0};                                                                  \
    const int pe = next_pe();                                                         \
    for (int i = 0; i < 8; ++i) mine[i] = (T)datum(shmem_my_pe(), i);                 \
    shmem_##N##_put(far, mine, 1, pe);                                                \
    shmem_put_nbi(ctx, far + 1, mine + 1, 1, pe);                                     \
    shmem_p(far + 2, mine[2], pe);                                                    \
    shmem_iput(ctx, far + 3, mine + 3, 2, 2, 2, pe);                                  \
    shmem_ctx_##N##_p(ctx, far + 4, mine[4], pe);                                     \
    shmem_put_signal(far + 6, mine + 6, 1, &word, 5, SHMEM_SIGNAL_SET, pe);           \
    shmem_fence();                                                                    \
    shmem_##N##_put_signal_nbi(far + 7, mine + 7, 1, &word, 2, SHMEM_SIGNAL_ADD, pe); \
    CHECK(shmem_signal_wait_until(&word, SHMEM_CMP_GT, 5) == 7);                      \
    CHECK(shmem_signal_fetch(&word) == 7 && far[7] == (T)datum(previous_pe(), 7));    \
    shmem_ctx_quiet(ctx);                                                             \
    shmem_barrier_all();                                                              \
    for (int i = 0; i < 8; ++i) CHECK(far[i] == (T)datum(previous_pe(), i));          \
    CHECK(far[8] == 0);                                                               \
    shmem_get(back, far, 2, pe);                                                      \
    shmem_ctx_##N##_get_nbi(ctx, back + 2, far + 2, 1, pe);                           \
    shmem_iget(back + 3, far + 3, 2, 2, 3, pe);                                       \
    back[4] = shmem_g((const T*)far + 4, pe);                                         \
    back[6] = shmem_g(ctx, far + 6, pe);                                              \
    shmem_ctx_quiet(ctx);                                                             \
    for (int i = 0; i < 8; ++i) CHECK(back[i] == mine[i]);                            \
    CHECK(back[8] == 0);                                                              \
  }
RMA_TYPES(TYPED_TRANSFERS)

// Blocks of two elements lie three apart in `mine` and `back`, and four apart in `far`.
#define BLOCK_TRANSFERS(name, T, put, get)                                            \
  static void blocks_##name(shmem_ctx_t ctx) {                                        \
    static T far[7];                                                                  \
    T mine[5];                                                                        \
    T back[7];                                                                        \
    const int pe = next_pe();                                                         \
    memset(back, 0, sizeof back);                                                     \
    for (int i = 0; i < 5; ++i) memset(mine + i, datum(shmem_my_pe(), i), sizeof(T)); \
    put(ctx, far, mine, 4, 3, 2, 2, pe);                                              \
    shmem_ctx_pe_quiet(ctx, &pe, 1);                                                  \
    get(back, far, 3, 4, 2, 2, pe);                                                   \
    memset(mine + 2, 0, sizeof(T));                                                   \
    CHECK(memcmp((char*)back, (char*)mine, sizeof mine) == 0);                        \
    shmem_getmem(back, far, sizeof far, pe);                                          \
    CHECK(memcmp((char*)(back + 3), (char*)(mine + 2), 3 * sizeof(T)) == 0);          \
  }
#define TYPED_BLOCKS(N, T) BLOCK_TRANSFERS(N, T, shmem_ibput, shmem_##N##_ibget)
RMA_TYPES(TYPED_BLOCKS)
#define SIZED_BLOCKS(bits)         \
  struct Bits##bits {              \
    unsigned char bytes[bits / 8]; \
  };                               \
  BLOCK_TRANSFERS(bits, struct Bits##bits, shmem_ctx_ibput##bits, shmem_ibget##bits)
SIZED_BLOCKS(8)
SIZED_BLOCKS(16)
SIZED_BLOCKS(32)
SIZED_BLOCKS(64)
SIZED_BLOCKS(128)
BLOCK_TRANSFERS(as_sandia, int, shmemx_ctx_int_ibput, shmemx_ibget)

static void signals_in_a_session(shmem_ctx_t ctx) {
  static uint64_t word = 100;
  const int pe = next_pe();
  shmem_ctx_session_config_t config = {4};
  shmem_ctx_session_start(SHMEM_CTX_INVALID, 0, NULL, 0);
  shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, &config, SHMEM_CTX_SESSION_TOTAL_OPS);
  shmem_signal_set(ctx, &word, 1, pe);
  shmem_ctx_fence(ctx);
  shmem_signal_add(ctx, &word, 2, pe);
  shmem_ctx_signal_add(ctx, &word, 4, pe);
  shmem_ctx_session_stop(ctx);
  shmem_ctx_session_stop(ctx);
  shmem_ctx_pe_quiet(ctx, &pe, 1);
  shmem_signal_add(&word, 8, pe);
  shmem_pe_quiet(NULL, 0);
  shmem_pe_quiet(&pe, 1);
  shmem_sync_all();
  CHECK(shmem_signal_fetch(&word) == 15);
  shmem_sync_all();
  shmem_signal_set(&word, 3, pe);
  CHECK(shmem_signal_wait_until(&word, SHMEM_CMP_NE, 15) == 3);
}

// Elements 0 and 1 go in a block, and 2 and 3 go to 2 and 5.
#define SIZED_TRANSFERS(bits)                                       \
  static void transfers_##bits(void) {                              \
    static unsigned char far[7][bits / 8];                          \
    unsigned char mine[4][bits / 8];                                \
    unsigned char wanted[7][bits / 8] = {{0}};                      \
    unsigned char back[7][bits / 8] = {{0}};                        \
    for (int i = 0; i < 4; ++i) {                                   \
      memset(mine[i], datum(shmem_my_pe(), i), bits / 8);           \
      memcpy(wanted[i == 3 ? 5 : i], mine[i], bits / 8);            \
    }                                                               \
    shmem_put##bits(far, mine, 2, next_pe());                       \
    shmem_iput##bits(far[2], mine[2], 3, 1, 2, next_pe());          \
    shmem_quiet();                                                  \
    shmem_getmem(back, far, sizeof far, next_pe());                 \
    CHECK(memcmp(back, wanted, sizeof back) == 0);                  \
    memset(back, 0, sizeof back);                                   \
    shmem_get##bits(back, far, 2, next_pe());                       \
    shmem_iget##bits(back[2], far[2], 1, 3, 2, next_pe());          \
    CHECK(memcmp(back, mine, sizeof mine) == 0 && back[4][0] == 0); \
  }
SIZED_TRANSFERS(8)
SIZED_TRANSFERS(16)
SIZED_TRANSFERS(32)
SIZED_TRANSFERS(64)
SIZED_TRANSFERS(128)

// Fault class L7. To a PE of the same node a global goes by NIC while a flag on the heap is stored.
static void flag_follows_data_on_another_path(void) {
  enum { words = 4096, rounds = 20 };
  static long data[words];
  static long source[words];
  uint64_t* flag = (uint64_t*)shmem_calloc(1, sizeof *flag);
  for (long round = 1; round <= rounds; ++round) {
    for (int i = 0; i < words; ++i) source[i] = round * words + i;
    if (round % 2 == 0) {
      shmem_put_signal_nbi(data, source, words, flag, 1, SHMEM_SIGNAL_ADD, next_pe());
    } else {
      shmem_put_nbi(data, source, words, next_pe());
      shmem_fence();
      shmem_p(flag, (uint64_t)round, next_pe());
    }
    shmem_wait_until(flag, SHMEM_CMP_EQ, (uint64_t)round);
    for (int i = words - 1; i >= 0; --i) CHECK(data[i] == round * words + i);
    shmem_barrier_all();
  }
  shmem_free(flag);
}

void test_transfers(void) {
  shmem_ctx_t ctx;
  CHECK(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx) == 0);
#define CALL_TRANSFERS(N, T) transfers_##N(ctx), blocks_##N(ctx);
  RMA_TYPES(CALL_TRANSFERS)
  blocks_8(ctx);
  blocks_16(ctx);
  blocks_32(ctx);
  blocks_64(ctx);
  blocks_128(ctx);
  blocks_as_sandia(ctx);
  signals_in_a_session(ctx);
  shmem_ctx_destroy(ctx);
  transfers_8();
  transfers_16();
  transfers_32();
  transfers_64();
  transfers_128();
  flag_follows_data_on_another_path();
}
