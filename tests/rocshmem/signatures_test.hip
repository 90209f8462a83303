// Every typed name exists with rocSHMEM's signature. The lists here are written apart from the
// header's. The other files check what the calls do, which is the same for every type.
#include <hip/hip_fp16.h>

#include <string_view>
#include <type_traits>

#include <rocshmem/rocshmem_config.h>
#include <rocshmem/rocshmem_AMO.hpp>
#include <rocshmem/rocshmem_COLL.hpp>
#include <rocshmem/rocshmem_P2P_SYNC.hpp>
#include <rocshmem/rocshmem_RMA.hpp>
#include <rocshmem/rocshmem_RMA_X.hpp>
#include <rocshmem/rocshmem_SIG_OP.hpp>
#include <rocshmem/rocshmem_TILE.hpp>
#include <rocshmem/rocshmem_common.hpp>
#include <rocshmem/rocshmem_debug.hpp>
#include <rocshmem/rocshmem_device.hpp>
#include <rocshmem/rocshmem_mpi.hpp>

#include "tests/rocshmem/support.hpp"

#if __has_include(<hip/hip_bf16.h>)
#include <hip/hip_bf16.h>
using Bfloat16 = __hip_bfloat16;
#else
#include <hip/hip_bfloat16.h>
using Bfloat16 = hip_bfloat16;
#endif

namespace belfry::test::signatures_test {
namespace {

// Argument-dependent lookup finds the calls that take a context.
static_assert(std::is_void_v<decltype(rocshmem_ctx_fence(rocshmem::ROCSHMEM_CTX_DEFAULT, 0))>);

using namespace rocshmem;
using Ctx = rocshmem_ctx_t;
using Members = rocshmem_team_t;
using Status = const int*;
using Sizes = const size_t*;

template <class Signature>
int takes(Signature*);

#define HAS(name, ...) static_assert(sizeof(takes<__VA_ARGS__>(rocshmem_##name)) != 0);
#define BOTH(name, Result, ...) \
  HAS(name, Result(__VA_ARGS__)) HAS(ctx_##name, Result(Ctx, __VA_ARGS__))
#define SCOPED(name, ...)       \
  BOTH(name, void, __VA_ARGS__) \
  BOTH(name##_wave, void, __VA_ARGS__) BOTH(name##_wg, void, __VA_ARGS__)
#define COLLECTIVE(name, Result, T) HAS(ctx_##name, Result(Ctx, Members, T*, const T*, int))
#define BROADCAST(name, T) HAS(ctx_##name, void(Ctx, Members, T*, const T*, int, int))
#define OF_GROUP(Result, T, alltoall, broadcast, fcollect) \
  BOTH(alltoall, Result, Members, T*, const T*, int)       \
  BOTH(broadcast, Result, Members, T*, const T*, int, int) \
  COLLECTIVE(fcollect, Result, T)

#define REDUCTION(name, T)                       \
  COLLECTIVE(name##_reduce, int, T)              \
  COLLECTIVE(name##_wg_reduce, int, T)           \
  COLLECTIVE(name##_reduce_wave, int, T)         \
  COLLECTIVE(name##_reduce_scatter_wave, int, T) \
  COLLECTIVE(name##_reduce_wg, int, T)           \
  COLLECTIVE(name##_reduce_scatter, int, T)      \
  COLLECTIVE(name##_reduce_scatter_wg, int, T)   \
  HAS(ctx_##name##_reduce_on_stream, int(Ctx, Members, T*, const T*, int, hipStream_t))

#define WAITS(N, T, suffix, Value)                                        \
  HAS(N##_wait_until_all##suffix, void(T*, size_t, Status, int, Value))   \
  HAS(N##_wait_until_any##suffix, size_t(T*, size_t, Status, int, Value)) \
  HAS(N##_wait_until_some##suffix, size_t(T*, size_t, size_t*, Status, int, Value))

#define NUMBER(N, T)                                                                \
  SCOPED(N##_put, T*, const T*, size_t, int)                                        \
  SCOPED(N##_put_nbi, T*, const T*, size_t, int)                                    \
  SCOPED(N##_get, T*, const T*, size_t, int)                                        \
  SCOPED(N##_get_nbi, T*, const T*, size_t, int)                                    \
  SCOPED(N##_put_signal, T*, const T*, size_t, uint64_t*, uint64_t, int, int)       \
  SCOPED(N##_put_signal_nbi, T*, const T*, size_t, uint64_t*, uint64_t, int, int)   \
  BOTH(N##_p, void, T*, T, int)                                                     \
  BOTH(N##_g, T, const T*, int)                                                     \
  HAS(N##_wait_until, void(T*, int, T))                                             \
  HAS(N##_test, int(T*, int, T))                                                    \
  WAITS(N, T, , T)                                                                  \
  WAITS(N, T, _vector, const T*)                                                    \
  COLLECTIVE(N##_wg_alltoall, void, T)                                              \
  COLLECTIVE(N##_wg_fcollect, void, T)                                              \
  BROADCAST(N##_broadcast, T)                                                       \
  BROADCAST(N##_wg_broadcast, T)                                                    \
  HAS(ctx_##N##_broadcast, void(Ctx, T*, const T*, int, int, int, int, int, long*)) \
  OF_GROUP(void, T, N##_alltoall_wg, N##_broadcast_wg, N##_fcollect_wg)             \
  OF_GROUP(int, T, N##_alltoall_wave, N##_broadcast_wave, N##_fcollect_wave)        \
  HAS(N##_alltoallv_wg, void(Members, T*, Sizes, Sizes, const T*, Sizes, Sizes))    \
  REDUCTION(N##_sum, T) REDUCTION(N##_prod, T) REDUCTION(N##_min, T) REDUCTION(N##_max, T)

#define INTEGER(N, T) NUMBER(N, T) REDUCTION(N##_and, T) REDUCTION(N##_or, T) REDUCTION(N##_xor, T)

#define EXTENDED(N, T)                     \
  BOTH(N##_atomic_fetch, T, const T*, int) \
  BOTH(N##_atomic_set, void, T*, T, int)   \
  BOTH(N##_atomic_swap, T, T*, T, int)

#define STANDARD(N, T)                            \
  INTEGER(N, T)                                   \
  EXTENDED(N, T)                                  \
  BOTH(N##_atomic_compare_swap, T, T*, T, T, int) \
  BOTH(N##_atomic_inc, void, T*, int)             \
  BOTH(N##_atomic_fetch_inc, T, T*, int)          \
  BOTH(N##_atomic_add, void, T*, T, int)          \
  BOTH(N##_atomic_fetch_add, T, T*, T, int)

#define BITWISE(N, T)                       \
  STANDARD(N, T)                            \
  BOTH(N##_atomic_and, void, T*, T, int)    \
  BOTH(N##_atomic_or, void, T*, T, int)     \
  BOTH(N##_atomic_xor, void, T*, T, int)    \
  BOTH(N##_atomic_fetch_and, T, T*, T, int) \
  BOTH(N##_atomic_fetch_or, T, T*, T, int)  \
  BOTH(N##_atomic_fetch_xor, T, T*, T, int)

OF_GROUP(void, void, alltoallmem_wg, broadcastmem_wg, fcollectmem_wg)
OF_GROUP(int, void, alltoallmem_wave, broadcastmem_wave, fcollectmem_wave)
NUMBER(half, __half)
NUMBER(bfloat16, Bfloat16)
NUMBER(float, float)
NUMBER(double, double)
EXTENDED(float, float)
EXTENDED(double, double)
INTEGER(char, char)
INTEGER(schar, signed char)
INTEGER(uchar, unsigned char)
INTEGER(short, short)
INTEGER(ushort, unsigned short)
INTEGER(int8, int8_t)
INTEGER(int16, int16_t)
INTEGER(uint8, uint8_t)
INTEGER(uint16, uint16_t)
STANDARD(int, int)
STANDARD(long, long)
STANDARD(longlong, long long)
STANDARD(size, size_t)
STANDARD(ptrdiff, ptrdiff_t)
BITWISE(uint, unsigned)
BITWISE(ulong, unsigned long)
BITWISE(ulonglong, unsigned long long)
BITWISE(int32, int32_t)
BITWISE(int64, int64_t)
BITWISE(uint32, uint32_t)
BITWISE(uint64, uint64_t)

static_assert(std::is_trivial_v<Ctx>, "it must be able to live in __shared__ memory");
static_assert(std::is_same_v<decltype(rocshmem::ROCSHMEM_TEAM_WORLD), uint64_t*>);
static_assert(std::is_same_v<decltype(rocshmem::ROCSHMEM_CTX_DEFAULT), Ctx>);
static_assert(std::string_view(rocshmem::VERSION) == "3.7.0");
static_assert(sizeof(rocshmem_uniqueid_t) == 128);

// Wrappers such as DeepEP's bind these names without saying their types.
[[maybe_unused]] const auto& bound_put = rocshmem_int_put_nbi_wave;
[[maybe_unused]] const auto& bound_half_p = rocshmem_ctx_half_p;
[[maybe_unused]] const auto& bound_destroy = rocshmem_team_destroy;
const auto& bound_barrier = rocshmem::rocshmem_barrier_all;
const auto& bound_fence = rocshmem::rocshmem_fence;
const auto& bound_ctx_fence = rocshmem_ctx_fence;
#if !defined(__clang__) && !defined(__CUDACC__)
static_assert(std::is_same_v<decltype(&rocshmem_int_p<>), void (*)(int*, int, int)>);
#endif
static_assert(std::is_same_v<decltype(bound_put), void (&)(int*, const int*, size_t, int)>);
static_assert(std::is_same_v<decltype(bound_half_p), void (&)(Ctx, __half*, __half, int)>);
static_assert(std::is_same_v<decltype(bound_destroy), void (&)(Members)>);

__global__ void fence_each_way(int pe) {
  rocshmem_fence();
  rocshmem_fence(pe);
  rocshmem_ctx_fence(ROCSHMEM_CTX_DEFAULT, pe);
}

TEST_CASE_FIXTURE(Session, "a call that is bound to a reference or a pointer acts as the call") {
  int* words = make<int>(5);
  const auto put = &rocshmem_int_p;
  void (*const fence_of_all)() = rocshmem_fence;
  void (*const fence_of_one)(int) = &rocshmem_fence;
  put(words, 1, next);
  bound_fence();
  put(words + 1, 2, next);
  bound_ctx_fence(ROCSHMEM_CTX_DEFAULT);
  put(words + 2, 3, next);
  fence_of_all();
  put(words + 3, 4, next);
  fence_of_one(next);
  put(words + 4, 5, next);
  rocshmem_int_wait_until(words + 4, ROCSHMEM_CMP_EQ, 5);
  CHECK(words[0] + words[1] + words[2] + words[3] == 10);
  bound_barrier();
  hipLaunchKernelGGL(fence_each_way, 1, 1, 0, nullptr, next);
  check();
}

__global__ void assign_default(int* failed_line, void* device_ctx, rocshmem_team_t backwards,
                               int* word) {
  using rocshmem::ROCSHMEM_CTX_DEFAULT;
  __shared__ Ctx created;
  const Ctx* const address = &ROCSHMEM_CTX_DEFAULT;
  const Ctx original = *address;
  const int me = rocshmem_my_pe();
  ROCSHMEM_CTX_DEFAULT.ctx_opaque = device_ctx;
  rocshmem_int_p(word, 1, me);
  rocshmem_wg_team_create_ctx(backwards, 0, &created);
  // The calls that name no context now take ranks in that team.
  ROCSHMEM_CTX_DEFAULT = created;
  EXPECT(*address == created);
  rocshmem_int_p(word + 1, me + 1, me);
  ROCSHMEM_CTX_DEFAULT = original;
  rocshmem_wg_ctx_destroy(&created);
  rocshmem_ctx_int_p(rocshmem_ctx_array[31], word + 2, 3, (me + 1) % pes);
  rocshmem_ctx_quiet(rocshmem_ctx_array[31]);
  EXPECT(rocshmem_ctx_array[0] != rocshmem_ctx_array[1] && rocshmem_ctx_array[0] != original);
}

TEST_CASE_FIXTURE(Session, "the default context is an object, which a kernel may assign to") {
  Members backwards = ROCSHMEM_TEAM_INVALID;
  REQUIRE(rocshmem_team_split_strided(*&ROCSHMEM_TEAM_WORLD, pes - 1, -1, pes, nullptr, 0,
                                      &backwards) == 0);
  int* words = make<int>(3);
  hipLaunchKernelGGL(assign_default, 1, 1, 0, nullptr, failed_line, rocshmem_get_device_ctx(),
                     backwards, words);
  check();
  rocshmem_barrier_all();
  CHECK(words[0] == 1);
  CHECK(words[1] == pes - me);
  CHECK(words[2] == 3);
  CHECK(rocshmem_query_backend_type() == BackendType::GDA_BACKEND);
}

__global__ void reduce_short_floats(int* failed_line, __half* halves, Bfloat16* brains) {
  const auto me = static_cast<float>(rocshmem_my_pe());
  halves[0] = __float2half(me + 0.5F);
  brains[0] = Bfloat16(-me - 1);
  rocshmem_ctx_half_sum_reduce_wg(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, halves + 1, halves, 1);
  rocshmem_ctx_bfloat16_min_reduce_wg(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, brains + 1, brains,
                                      1);
  EXPECT(__half2float(halves[1]) == 4.5F);
  EXPECT(static_cast<float>(brains[1]) == -3);
  EXPECT(__half2float(rocshmem_half_g(halves, 2)) == 2.5F);
}

TEST_CASE_FIXTURE(Session, "half and bfloat16 are moved and reduced as numbers") {
  hipLaunchKernelGGL(reduce_short_floats, 1, 1, 0, nullptr, failed_line, make<__half>(2),
                     make<Bfloat16>(2));
  check();
}

}  // namespace
}  // namespace belfry::test::signatures_test
