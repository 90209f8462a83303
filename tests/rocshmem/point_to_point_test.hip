#include <array>
#include <string>

#include "tests/rocshmem/support.hpp"

namespace belfry::test::point_to_point_test {
namespace {

using namespace rocshmem;
using rocshmem::detail::Handles;

constexpr int threads = 128;
constexpr int elements = 3;
/// A row of each array for each name. One more element shows a transfer that is too long.
constexpr int row_length = elements + 1;
constexpr int rows = 24;

struct Transfers {
  int source[row_length];
  int put[rows][row_length];
  int got[rows][row_length];
  int signalled[rows][row_length];
  uint64_t signals[rows];
};

/// Has the whole block make `call`, and gives the times that it acted on `ctx`.
template <class Call>
__device__ __attribute__((noinline)) int times(rocshmem_ctx_t ctx, Operation kind, Call call) {
  const uint64_t before = Handles::context(ctx).count(kind);
  __syncthreads();
  call();
  __syncthreads();
  const uint64_t after = Handles::context(ctx).count(kind);
  __syncthreads();
  return static_cast<int>(after - before);
}

#define BOTH(name, callers, kind, ...)                                                           \
  EXPECT(times(ROCSHMEM_CTX_DEFAULT, kind, [&] { rocshmem_##name(__VA_ARGS__); }) == (callers)); \
  ++row;                                                                                         \
  EXPECT(times(ctx, kind, [&] { rocshmem_ctx_##name(ctx, __VA_ARGS__); }) == (callers));         \
  ++row;
#define SCOPES(name, ...)                            \
  BOTH(name, threads, __VA_ARGS__)                   \
  BOTH(name##_wave, threads / warpSize, __VA_ARGS__) \
  BOTH(name##_wg, 1, __VA_ARGS__)
#define FAMILY(typed, untyped, kind, array, ...)                                       \
  row = 0;                                                                             \
  SCOPES(typed, kind, t->array[row], t->source, elements, __VA_ARGS__)                 \
  SCOPES(typed##_nbi, kind, t->array[row], t->source, elements, __VA_ARGS__)           \
  SCOPES(untyped, kind, t->array[row], t->source, elements * sizeof(int), __VA_ARGS__) \
  SCOPES(untyped##_nbi, kind, t->array[row], t->source, elements * sizeof(int), __VA_ARGS__)

__global__ void transfer(int* failed_line, Transfers* t, int next) {
  __shared__ rocshmem_ctx_t ctx;
  EXPECT(rocshmem_wg_ctx_create(ROCSHMEM_CTX_WG_PRIVATE, &ctx) == ROCSHMEM_SUCCESS);
  int row = 0;
  FAMILY(int_put, putmem, Operation::put, put, next)
  FAMILY(int_get, getmem, Operation::get, got, next)
  FAMILY(int_put_signal, putmem_signal, Operation::put_signal, signalled, t->signals + row, 1,
         ROCSHMEM_SIGNAL_ADD, next)
  rocshmem_wg_ctx_destroy(&ctx);
  rocshmem_barrier_all_wg();
  for (row = 0; row < rows; row += 6) {
    EXPECT(rocshmem_signal_fetch(t->signals + row) == threads);
    EXPECT(rocshmem_signal_fetch_wave(t->signals + row + 2) * warpSize == threads);
    EXPECT(rocshmem_signal_fetch_wg(t->signals + row + 5) == 1);
  }
}

TEST_CASE_FIXTURE(Session, "each transfer acts once for its scope, on its own context") {
  auto* t = make<Transfers>();
  for (int i = 0; i < row_length; ++i) t->source[i] = 10 * me + i + 1;
  rocshmem_barrier_all();
  hipLaunchKernelGGL(transfer, 1, threads, 0, nullptr, failed_line, t, next);
  check();
  for (int row = 0; row < rows; ++row) {
    for (int i = 0; i < row_length; ++i) {
      CAPTURE(row);
      CHECK(t->put[row][i] == (i < elements ? 10 * previous + i + 1 : 0));
      CHECK(t->signalled[row][i] == (i < elements ? 10 * previous + i + 1 : 0));
      CHECK(t->got[row][i] == (i < elements ? 10 * next + i + 1 : 0));
    }
  }
}

struct Words {
  uint64_t word;
  double real;
  short flags[4];
};

/// For either side. Each step's result tells its operation from all the others.
BELFRY_HD void single_words(int* failed_line, rocshmem_ctx_t ctx, Words* w, int pe) {
  uint64_t* word = &w->word;
  rocshmem_ctx_uint64_atomic_set(ctx, word, 12, pe);
  rocshmem_ctx_fence(ctx);
  EXPECT(rocshmem_ctx_uint64_atomic_fetch_or(ctx, word, 6, pe) == 12);
  EXPECT(rocshmem_ctx_uint64_atomic_fetch_and(ctx, word, 7, pe) == 14);
  EXPECT(rocshmem_ctx_uint64_atomic_fetch_xor(ctx, word, 3, pe) == 6);
  EXPECT(rocshmem_ctx_uint64_atomic_fetch_add(ctx, word, 5, pe) == 5);
  EXPECT(rocshmem_ctx_uint64_atomic_fetch_inc(ctx, word, pe) == 10);
  EXPECT(rocshmem_ctx_uint64_atomic_compare_swap(ctx, word, 11, 20, pe) == 11);
  EXPECT(rocshmem_ctx_uint64_atomic_swap(ctx, word, 12, pe) == 20);
#define LEAVES(value, call)  \
  call;                      \
  rocshmem_pe_quiet(&pe, 1); \
  EXPECT(rocshmem_uint64_atomic_fetch(word, pe) == (value))
  LEAVES(14, rocshmem_uint64_atomic_or(word, 6, pe));
  LEAVES(6, rocshmem_uint64_atomic_and(word, 7, pe));
  LEAVES(5, rocshmem_uint64_atomic_xor(word, 3, pe));
  LEAVES(10, rocshmem_uint64_atomic_add(word, 5, pe));
  LEAVES(11, rocshmem_uint64_atomic_inc(word, pe));
  LEAVES(3, rocshmem_signal_set(word, 3, pe));
  LEAVES(6, rocshmem_signal_add(word, 3, pe));
  rocshmem_double_p(&w->real, 2.5, pe);
  rocshmem_quiet();
  EXPECT(rocshmem_double_g(&w->real, pe) == 2.5);
  rocshmem_barrier_all();

  EXPECT(rocshmem_signal_wait_until(word, ROCSHMEM_CMP_GT, 2) == 6);
  rocshmem_double_wait_until(&w->real, ROCSHMEM_CMP_LE, 2.5);
  EXPECT(rocshmem_double_test(&w->real, ROCSHMEM_CMP_LT, 2.5) == 0);
  EXPECT(rocshmem_double_test(&w->real, ROCSHMEM_CMP_GE, 2.5) == 1);
  short* flags = w->flags;
  for (short i = 0; i < 4; ++i) flags[i] = i;
  const int skip_first[] = {1, 0, 0, 0};
  const int skip_all[] = {1, 1, 1, 1};
  short values[] = {0, 9, 2, 9};
  size_t indices[4] = {};
  rocshmem_short_wait_until_all(flags, 4, skip_first, ROCSHMEM_CMP_NE, 0);
  rocshmem_short_wait_until_all_vector(flags, 4, nullptr, ROCSHMEM_CMP_LE, values);
  EXPECT(rocshmem_short_wait_until_any(flags, 4, nullptr, ROCSHMEM_CMP_GT, 2) == 3);
  EXPECT(rocshmem_short_wait_until_any(flags, 4, skip_all, ROCSHMEM_CMP_GT, 2) == SIZE_MAX);
  EXPECT(rocshmem_short_wait_until_any_vector(flags, 4, skip_first, ROCSHMEM_CMP_EQ, values) == 2);
  EXPECT(rocshmem_short_wait_until_some(flags, 4, indices, nullptr, ROCSHMEM_CMP_GE, 1) == 3);
  EXPECT(rocshmem_short_wait_until_some_vector(flags, 4, indices, nullptr, ROCSHMEM_CMP_EQ,
                                               values) == 2);
  EXPECT(indices[0] == 0 && indices[1] == 2);
}

__global__ void single_words_in_kernel(int* failed_line, Words* words, int pe) {
  __shared__ rocshmem_ctx_t ctx;
  rocshmem_wg_ctx_create(0, &ctx);
  single_words(failed_line, ctx, words, pe);
  rocshmem_wg_ctx_destroy(&ctx);
}

TEST_CASE_FIXTURE(Session, "atomics, signals and waits do what their names say on both sides") {
  rocshmem_ctx_t ctx{};
  REQUIRE(rocshmem_ctx_create(ROCSHMEM_CTX_SERIALIZED, &ctx) == ROCSHMEM_SUCCESS);
  CHECK(ctx != ROCSHMEM_CTX_DEFAULT);
  single_words(failed_line, ctx, make<Words>(), next);
  rocshmem_ctx_destroy(ctx);
  check();
  hipLaunchKernelGGL(single_words_in_kernel, 1, 1, 0, nullptr, failed_line, make<Words>(), next);
  check();
}

TEST_CASE_FIXTURE(Session, "the heap, registration and version calls keep rocSHMEM's rules") {
  CHECK(reinterpret_cast<uintptr_t>(rocshmem_malloc(1)) % 128 == 0);
  void* aligned = rocshmem_align(4096, 1);
  CHECK(aligned != nullptr);
  CHECK(reinterpret_cast<uintptr_t>(aligned) % 4096 == 0);
  CHECK(rocshmem_ptr(aligned, me) == aligned);
  CHECK(rocshmem_ptr(aligned, next) == nullptr);
  rocshmem_free(aligned);
  CHECK(rocshmem_align(4, 1) == nullptr);
  CHECK(rocshmem_align(24, 1) == nullptr);
  CHECK(rocshmem_calloc(0, 8) == nullptr);
  CHECK(rocshmem_calloc(SIZE_MAX / 2, 4) == nullptr);

  std::array<int, 64> buffer{};
  CHECK(rocshmem_buffer_register(buffer.data(), sizeof buffer) == ROCSHMEM_SUCCESS);
  CHECK(rocshmem_buffer_register(buffer.data(), sizeof buffer) == ROCSHMEM_ERROR);
  CHECK(rocshmem_buffer_unregister(buffer.data()) == ROCSHMEM_SUCCESS);
  CHECK(rocshmem_buffer_register(buffer.data(), sizeof buffer) == ROCSHMEM_SUCCESS);
  rocshmem_buffer_unregister_all();
  CHECK(rocshmem_buffer_unregister(buffer.data()) == ROCSHMEM_ERROR);

  rocshmem_quiet();
  CHECK(belfry::detail::current_pe().stats().count(Operation::quiet) != 0);
  rocshmem_reset_stats();
  CHECK(belfry::detail::current_pe().stats().count(Operation::quiet) == 0);

  std::array<int, 6> got{};
  rocshmem_info_get_version(got.data(), &got[1]);
  rocshmem_vendor_get_version_info(&got[2], &got[3], &got[4]);
  rocshmem_query_thread(&got[5]);
  CHECK(got == std::array<int, 6>{1, 4, 3, 7, 0, ROCSHMEM_THREAD_MULTIPLE});
  std::array<char, ROCSHMEM_MAX_NAME_LEN> name{};
  rocshmem_info_get_name(name.data());
  CHECK(std::string(name.data()) == ROCSHMEM_VENDOR_STRING);
}

}  // namespace
}  // namespace belfry::test::point_to_point_test
