// OpenSHMEM's type-generic names, for C++.
#pragma once

#include <shmem/functions.h>

// Programs include C headers inside extern "C".
extern "C++" {

// clang-format off

// Each is a template so that it gives way to the deprecated C function of the same name and type.
#define BELFRY_OVERLOAD(N, name, parameters, arguments) \
  template <class = void> \
  inline auto shmem##name parameters -> decltype(shmem##N##name arguments) { \
    return shmem##N##name arguments; \
  }
#define BELFRY_OVERLOADS(N, name, parameters, arguments) \
  BELFRY_OVERLOAD(N, name, parameters, arguments) \
  BELFRY_OVERLOAD(_ctx##N, name, (shmem_ctx_t ctx, BELFRY_SHMEM_UNWRAP parameters), \
                  (ctx, BELFRY_SHMEM_UNWRAP arguments))

#define BELFRY_BLOCK(name, N, T) \
  BELFRY_OVERLOADS(N, name, (T* dest, const T* source, size_t nelems, int pe), \
                   (dest, source, nelems, pe))
#define BELFRY_STRIDED(name, N, T) \
  BELFRY_OVERLOADS(N, name, \
                   (T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe), \
                   (dest, source, dst, sst, nelems, pe))
#define BELFRY_BLOCK_STRIDED(name, N, T) \
  BELFRY_OVERLOADS(N, name, (T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize, \
                             size_t nblocks, int pe), \
                   (dest, source, dst, sst, bsize, nblocks, pe))
#define BELFRY_SIGNALLED(name, N, T) \
  BELFRY_OVERLOADS(N, name, (T* dest, const T* source, size_t nelems, uint64_t* sig_addr, \
                             uint64_t signal, int sig_op, int pe), \
                   (dest, source, nelems, sig_addr, signal, sig_op, pe))
#define BELFRY_READ(name, N, T) BELFRY_OVERLOADS(N, name, (const T* source, int pe), (source, pe))
#define BELFRY_WRITE(name, N, T) \
  BELFRY_OVERLOADS(N, name, (T* dest, T value, int pe), (dest, value, pe))
#define BELFRY_EXCHANGE(name, N, T) \
  BELFRY_WRITE(name, N, T) \
  BELFRY_OVERLOADS(N, name##_nbi, (T* fetch, T* dest, T value, int pe), (fetch, dest, value, pe))
#define BELFRY_UPDATE(op, N, T) BELFRY_WRITE(_atomic##op, N, T) BELFRY_EXCHANGE(_atomic_fetch##op, N, T)
#define BELFRY_ON_TEAM(name, N, T) \
  BELFRY_OVERLOAD(N, name, (shmem_team_t team, T* dest, const T* source, size_t nelems), \
                  (team, dest, source, nelems))

#define BELFRY_RMA(unused, N, T) \
  BELFRY_BLOCK(_put, N, T) BELFRY_BLOCK(_put_nbi, N, T) \
  BELFRY_BLOCK(_get, N, T) BELFRY_BLOCK(_get_nbi, N, T) \
  BELFRY_STRIDED(_iput, N, T) BELFRY_STRIDED(_iget, N, T) \
  BELFRY_BLOCK_STRIDED(_ibput, N, T) BELFRY_BLOCK_STRIDED(_ibget, N, T) \
  BELFRY_SIGNALLED(_put_signal, N, T) BELFRY_SIGNALLED(_put_signal_nbi, N, T) \
  BELFRY_WRITE(_p, N, T) BELFRY_READ(_g, N, T) \
  BELFRY_ON_TEAM(_collect, N, T) BELFRY_ON_TEAM(_fcollect, N, T) BELFRY_ON_TEAM(_alltoall, N, T) \
  BELFRY_ON_TEAM(_max_reduce, N, T) BELFRY_ON_TEAM(_min_reduce, N, T) \
  BELFRY_OVERLOAD(N, _broadcast, \
                  (shmem_team_t team, T* dest, const T* source, size_t nelems, int pe_root), \
                  (team, dest, source, nelems, pe_root)) \
  BELFRY_OVERLOAD(N, _alltoalls, (shmem_team_t team, T* dest, const T* source, ptrdiff_t dst, \
                                  ptrdiff_t sst, size_t nelems), \
                  (team, dest, source, dst, sst, nelems))
BELFRY_SHMEM_DISTINCT_RMA_TYPES(BELFRY_RMA, )
BELFRY_SHMEM_DISTINCT_INTEGER_TYPES(BELFRY_ON_TEAM, _and_reduce)
BELFRY_SHMEM_DISTINCT_INTEGER_TYPES(BELFRY_ON_TEAM, _or_reduce)
BELFRY_SHMEM_DISTINCT_INTEGER_TYPES(BELFRY_ON_TEAM, _xor_reduce)
BELFRY_SHMEM_DISTINCT_ARITHMETIC_TYPES(BELFRY_ON_TEAM, _sum_reduce)
BELFRY_SHMEM_DISTINCT_ARITHMETIC_TYPES(BELFRY_ON_TEAM, _prod_reduce)
BELFRY_SHMEM_DISTINCT_ARITHMETIC_TYPES(BELFRY_ON_TEAM, _sum_inscan)
BELFRY_SHMEM_DISTINCT_ARITHMETIC_TYPES(BELFRY_ON_TEAM, _sum_exscan)
inline int shmem_sync(shmem_team_t team) { return shmem_team_sync(team); }
BELFRY_OVERLOAD(_ctx, _signal_add, (shmem_ctx_t ctx, uint64_t* sig_addr, uint64_t signal, int pe),
                (ctx, sig_addr, signal, pe))
BELFRY_OVERLOAD(_ctx, _signal_set, (shmem_ctx_t ctx, uint64_t* sig_addr, uint64_t signal, int pe),
                (ctx, sig_addr, signal, pe))

#define BELFRY_EXTENDED_AMO(unused, N, T) \
  BELFRY_READ(_atomic_fetch, N, T) BELFRY_WRITE(_atomic_set, N, T) \
  BELFRY_EXCHANGE(_atomic_swap, N, T) \
  BELFRY_OVERLOADS(N, _atomic_fetch_nbi, (T* fetch, const T* source, int pe), (fetch, source, pe))
#define BELFRY_AMO(unused, N, T) \
  BELFRY_UPDATE(_add, N, T) \
  BELFRY_OVERLOADS(N, _atomic_inc, (T* dest, int pe), (dest, pe)) \
  BELFRY_OVERLOADS(N, _atomic_fetch_inc, (T* dest, int pe), (dest, pe)) \
  BELFRY_OVERLOADS(N, _atomic_fetch_inc_nbi, (T* fetch, T* dest, int pe), (fetch, dest, pe)) \
  BELFRY_OVERLOADS(N, _atomic_compare_swap, (T* dest, T cond, T value, int pe), \
                   (dest, cond, value, pe)) \
  BELFRY_OVERLOADS(N, _atomic_compare_swap_nbi, (T* fetch, T* dest, T cond, T value, int pe), \
                   (fetch, dest, cond, value, pe))
BELFRY_SHMEM_DISTINCT_EXTENDED_AMO_TYPES(BELFRY_EXTENDED_AMO, )
BELFRY_SHMEM_DISTINCT_AMO_TYPES(BELFRY_AMO, )
BELFRY_SHMEM_DISTINCT_BITWISE_AMO_TYPES(BELFRY_UPDATE, _and)
BELFRY_SHMEM_DISTINCT_BITWISE_AMO_TYPES(BELFRY_UPDATE, _or)
BELFRY_SHMEM_DISTINCT_BITWISE_AMO_TYPES(BELFRY_UPDATE, _xor)

#define BELFRY_ON_SET(all, any, some, N, T, Value) \
  BELFRY_OVERLOAD(N, all, (T* ivars, size_t nelems, const int* status, int cmp, Value value), \
                  (ivars, nelems, status, cmp, value)) \
  BELFRY_OVERLOAD(N, any, (T* ivars, size_t nelems, const int* status, int cmp, Value value), \
                  (ivars, nelems, status, cmp, value)) \
  BELFRY_OVERLOAD(N, some, (T* ivars, size_t nelems, size_t* indices, const int* status, int cmp, \
                            Value value), \
                  (ivars, nelems, indices, status, cmp, value))
#define BELFRY_WATCH(name, N, T) \
  BELFRY_OVERLOAD(N, name, (T* ivar, int cmp, T value), (ivar, cmp, value)) \
  BELFRY_ON_SET(name##_all, name##_any, name##_some, N, T, T) \
  BELFRY_ON_SET(name##_all_vector, name##_any_vector, name##_some_vector, N, T, const T*)
BELFRY_SHMEM_DISTINCT_WAIT_TYPES(BELFRY_WATCH, _wait_until)
BELFRY_SHMEM_DISTINCT_WAIT_TYPES(BELFRY_WATCH, _test)

// Deprecated.
#define BELFRY_OLD_EXTENDED_AMO(unused, N, T) \
  BELFRY_OVERLOAD(N, _fetch, (const T* source, int pe), (source, pe)) \
  BELFRY_OVERLOAD(N, _set, (T* dest, T value, int pe), (dest, value, pe)) \
  BELFRY_OVERLOAD(N, _swap, (T* dest, T value, int pe), (dest, value, pe))
#define BELFRY_OLD_AMO(unused, N, T) \
  BELFRY_OVERLOAD(N, _cswap, (T* dest, T cond, T value, int pe), (dest, cond, value, pe)) \
  BELFRY_OVERLOAD(N, _finc, (T* dest, int pe), (dest, pe)) \
  BELFRY_OVERLOAD(N, _inc, (T* dest, int pe), (dest, pe)) \
  BELFRY_OVERLOAD(N, _fadd, (T* dest, T value, int pe), (dest, value, pe)) \
  BELFRY_OVERLOAD(N, _add, (T* dest, T value, int pe), (dest, value, pe))
#define BELFRY_OLD_WAIT(name, N, T) BELFRY_OVERLOAD(N, name, (T* ivar, T value), (ivar, value))
BELFRY_SHMEM_DISTINCT_EXTENDED_AMO_TYPES(BELFRY_OLD_EXTENDED_AMO, )
BELFRY_SHMEM_DISTINCT_AMO_TYPES(BELFRY_OLD_AMO, )
BELFRY_SHMEM_DISTINCT_WAIT_TYPES(BELFRY_OLD_WAIT, _wait)

// clang-format on
}

#undef BELFRY_OVERLOAD
#undef BELFRY_OVERLOADS
#undef BELFRY_BLOCK
#undef BELFRY_STRIDED
#undef BELFRY_BLOCK_STRIDED
#undef BELFRY_SIGNALLED
#undef BELFRY_READ
#undef BELFRY_WRITE
#undef BELFRY_EXCHANGE
#undef BELFRY_UPDATE
#undef BELFRY_ON_TEAM
#undef BELFRY_RMA
#undef BELFRY_EXTENDED_AMO
#undef BELFRY_AMO
#undef BELFRY_ON_SET
#undef BELFRY_WATCH
#undef BELFRY_OLD_EXTENDED_AMO
#undef BELFRY_OLD_AMO
#undef BELFRY_OLD_WAIT
