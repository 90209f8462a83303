// Every name exists with NVSHMEM's signature. The lists here are written apart from the header's.
// The other files check what the calls do, which is the same for every type.
#include <nvshmem_host.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace belfry::test::signatures_test {
namespace {

using Members = nvshmem_team_t;
using Config = const nvshmem_team_config_t*;
using Status = const int*;
using Word = std::uint64_t;
using Stream = hipStream_t;

template <class Signature>
int takes(Signature*);

#define HAS(name, ...) static_assert(sizeof(takes<__VA_ARGS__>(::name)) != 0);
#define PLAIN(name, Result, ...) HAS(nvshmem_##name, Result(__VA_ARGS__))
#define ON_STREAM(name, Result, ...) HAS(nvshmemx_##name##_on_stream, Result(__VA_ARGS__, Stream))
#define STREAMED(name, ...) PLAIN(name, __VA_ARGS__) ON_STREAM(name, __VA_ARGS__)
#define SCOPED(name, Result, ...)                  \
  STREAMED(name, Result, __VA_ARGS__)              \
  HAS(nvshmemx_##name##_warp, Result(__VA_ARGS__)) \
  HAS(nvshmemx_##name##_block, Result(__VA_ARGS__))

#define TRANSFERS(put, get, T)                                            \
  SCOPED(put, void, T*, const T*, size_t, int)                            \
  SCOPED(put##_nbi, void, T*, const T*, size_t, int)                      \
  SCOPED(get, void, T*, const T*, size_t, int)                            \
  SCOPED(get##_nbi, void, T*, const T*, size_t, int)                      \
  SCOPED(put##_signal, void, T*, const T*, size_t, Word*, Word, int, int) \
  SCOPED(put##_signal_nbi, void, T*, const T*, size_t, Word*, Word, int, int)
#define STRIDED(name, T) SCOPED(name, void, T*, const T*, ptrdiff_t, ptrdiff_t, size_t, int)
#define SIZED(bits) \
  TRANSFERS(put##bits, get##bits, void) STRIDED(iput##bits, void) STRIDED(iget##bits, void)
#define EXCHANGE(name, T) SCOPED(name, int, Members, T*, const T*, size_t)
#define REDUCTION(name, T) EXCHANGE(name##_reduce, T) EXCHANGE(name##_reducescatter, T)

#define RMA(N, T)                                                                \
  TRANSFERS(N##_put, N##_get, T)                                                 \
  STRIDED(N##_iput, T)                                                           \
  STRIDED(N##_iget, T)                                                           \
  STREAMED(N##_p, void, T*, T, int)                                              \
  STREAMED(N##_g, T, const T*, int)                                              \
  EXCHANGE(N##_alltoall, T)                                                      \
  EXCHANGE(N##_fcollect, T)                                                      \
  PLAIN(N##_alltoalls, int, Members, T*, const T*, ptrdiff_t, ptrdiff_t, size_t) \
  SCOPED(N##_broadcast, int, Members, T*, const T*, size_t, int)
#define ARITHMETIC(N, T) \
  REDUCTION(N##_sum, T) REDUCTION(N##_prod, T) REDUCTION(N##_min, T) REDUCTION(N##_max, T)
#define LOGIC(N, T) REDUCTION(N##_and, T) REDUCTION(N##_or, T) REDUCTION(N##_xor, T)

#define MANY_WAITS(N, T, suffix, Value)                                               \
  STREAMED(N##_wait_until_all##suffix, void, T*, size_t, Status, int, Value)          \
  PLAIN(N##_wait_until_any##suffix, size_t, T*, size_t, Status, int, Value)           \
  PLAIN(N##_wait_until_some##suffix, size_t, T*, size_t, size_t*, Status, int, Value) \
  PLAIN(N##_test_all##suffix, int, T*, size_t, Status, int, Value)                    \
  PLAIN(N##_test_any##suffix, size_t, T*, size_t, Status, int, Value)                 \
  PLAIN(N##_test_some##suffix, size_t, T*, size_t, size_t*, Status, int, Value)
#define WAITS(N, T)                          \
  STREAMED(N##_wait_until, void, T*, int, T) \
  PLAIN(N##_test, int, T*, int, T)           \
  MANY_WAITS(N, T, , T)                      \
  MANY_WAITS(N, T, _vector, T*)

#define EXTENDED_ATOMICS(N, T)              \
  PLAIN(N##_atomic_fetch, T, const T*, int) \
  PLAIN(N##_atomic_set, void, T*, T, int)   \
  PLAIN(N##_atomic_swap, T, T*, T, int)
#define UPDATE(plain, fetching, T) PLAIN(plain, void, T*, T, int) PLAIN(fetching, T, T*, T, int)
#define STANDARD_ATOMICS(N, T)                    \
  EXTENDED_ATOMICS(N, T)                          \
  UPDATE(N##_atomic_add, N##_atomic_fetch_add, T) \
  PLAIN(N##_atomic_inc, void, T*, int)            \
  PLAIN(N##_atomic_fetch_inc, T, T*, int)         \
  PLAIN(N##_atomic_compare_swap, T, T*, T, T, int)
#define BITWISE_ATOMICS(N, T)                     \
  STANDARD_ATOMICS(N, T)                          \
  UPDATE(N##_atomic_and, N##_atomic_fetch_and, T) \
  UPDATE(N##_atomic_or, N##_atomic_fetch_or, T)   \
  UPDATE(N##_atomic_xor, N##_atomic_fetch_xor, T)

#define NUMBER(N, T) RMA(N, T) ARITHMETIC(N, T)
#define BITS(N, T) NUMBER(N, T) LOGIC(N, T)
#define FLOATING(N, T) NUMBER(N, T) EXTENDED_ATOMICS(N, T)
#define SIGNED(N, T) NUMBER(N, T) WAITS(N, T) STANDARD_ATOMICS(N, T)
#define WHOLE_WORD(N, T) BITS(N, T) WAITS(N, T) BITWISE_ATOMICS(N, T)

// clang-format off
NUMBER(half, hal::Half) NUMBER(bfloat16, hal::Bfloat16) FLOATING(float, float) FLOATING(double, double)
NUMBER(char, char) NUMBER(schar, signed char) NUMBER(short, short) WAITS(short, short)
BITS(uchar, unsigned char) BITS(ushort, unsigned short) WAITS(ushort, unsigned short)
BITS(int8, int8_t) BITS(int16, int16_t) BITS(uint8, uint8_t) BITS(uint16, uint16_t)
SIGNED(int, int) SIGNED(long, long) SIGNED(longlong, long long) SIGNED(ptrdiff, ptrdiff_t)
SIGNED(size, size_t) LOGIC(size, size_t)
WHOLE_WORD(uint, unsigned) WHOLE_WORD(ulong, unsigned long) WHOLE_WORD(ulonglong, unsigned long long)
WHOLE_WORD(int32, int32_t) WHOLE_WORD(int64, int64_t) WHOLE_WORD(uint32, uint32_t) WHOLE_WORD(uint64, uint64_t)
SIZED(8) SIZED(16) SIZED(32) SIZED(64) SIZED(128)

TRANSFERS(putmem, getmem, void)
EXCHANGE(alltoallmem, void)
EXCHANGE(fcollectmem, void)
SCOPED(broadcastmem, int, Members, void*, const void*, size_t, int)
SCOPED(barrier, int, Members)
SCOPED(team_sync, int, Members)
HAS(nvshmemx_double2_maxloc_reduce_block, int(Members, double2*, const double2*, size_t))

HAS(nvshmem_barrier_all, void())
HAS(nvshmemx_barrier_all_warp, void())
HAS(nvshmemx_barrier_all_block, void())
HAS(nvshmemx_barrier_all_on_stream, void(Stream))
HAS(nvshmem_sync_all, void())
HAS(nvshmemx_sync_all_warp, void())
HAS(nvshmemx_sync_all_block, void())
HAS(nvshmemx_sync_all_on_stream, void(Stream))
HAS(nvshmem_fence, void())
HAS(nvshmem_quiet, void())
HAS(nvshmemx_quiet_on_stream, void(Stream))

HAS(nvshmemx_signal_op, void(Word*, Word, int, int))
ON_STREAM(signal_op, void, Word*, Word, int, int)
PLAIN(signal_fetch, Word, Word*)
PLAIN(signal_wait_until, Word, Word*, int, Word)
ON_STREAM(signal_wait_until, void, Word*, int, Word)

PLAIN(team_my_pe, int, Members)
PLAIN(team_n_pes, int, Members)
PLAIN(team_translate_pe, int, Members, int, Members)
PLAIN(team_split_strided, int, Members, int, int, int, Config, long, Members*)
PLAIN(team_split_2d, int, Members, int, Config, long, Members*, Config, long, Members*)
PLAIN(team_get_config, void, Members, nvshmem_team_config_t*)
PLAIN(team_destroy, void, Members)

HAS(nvshmem_init, void())
HAS(nvshmem_finalize, void())
HAS(nvshmem_my_pe, int())
HAS(nvshmem_n_pes, int())
PLAIN(init_thread, int, int, int*)
PLAIN(query_thread, void, int*)
PLAIN(global_exit, void, int)
PLAIN(info_get_version, void, int*, int*)
PLAIN(info_get_name, void, char*)
PLAIN(malloc, void*, size_t)
PLAIN(calloc, void*, size_t, size_t)
PLAIN(align, void*, size_t, size_t)
PLAIN(realloc, void*, void*, size_t)
PLAIN(free, void, void*)
PLAIN(ptr, void*, const void*, int)
HAS(nvshmemx_mc_ptr, void*(Members, const void*))
HAS(nvshmemx_init_status, int())
HAS(nvshmemx_init_attr, int(unsigned, nvshmemx_init_attr_t*))
HAS(nvshmemx_hostlib_init_attr, int(unsigned, nvshmemx_init_attr_t*))
HAS(nvshmemx_hostlib_finalize, void())
HAS(nvshmemx_get_uniqueid, int(nvshmemx_uniqueid_t*))
HAS(nvshmemx_set_attr_uniqueid_args, int(int, int, const nvshmemx_uniqueid_t*, nvshmemx_init_attr_t*))
HAS(nvshmemx_set_attr_mpi_comm_args, int(void*, nvshmemx_init_attr_t*))
HAS(nvshmemx_vendor_get_version_info, void(int*, int*, int*))
HAS(nvshmemx_buffer_register, int(void*, size_t))
HAS(nvshmemx_buffer_unregister, int(void*))
HAS(nvshmemx_buffer_register_symmetric, void*(void*, size_t, int))
HAS(nvshmemx_buffer_unregister_symmetric, int(void*, size_t))
HAS(nvshmemx_buffer_unregister_all, void())
HAS(nvshmemx_collective_launch, int(const void*, dim3, dim3, void**, size_t, Stream))
HAS(nvshmemx_collective_launch_query_gridsize, int(const void*, dim3, void**, size_t, int*))

static_assert(std::is_same_v<nvshmem_team_t, std::int32_t> && sizeof(nvshmemx_uniqueid_t) == 128);
// clang-format on

}  // namespace
}  // namespace belfry::test::signatures_test
