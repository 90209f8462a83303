/* The signatures of OpenSHMEM's functions. BELFRY_SHMEM_CALLS(F) gives F(result, name, parameters)
 * for each, from which <shmem.h> and <pshmem.h> make their declarations. */
#pragma once

#include <shmem/types.h>

/* See <belfry/header_guard.h>. */
#undef shmem_addr_accessible

/* clang-format off */

/* shmem_NAME, and shmem_ctx_NAME with a context in front. */
#define BELFRY_SHMEM_PAIR(F, Result, name, parameters) \
  F(Result, shmem##name, parameters) \
  F(Result, shmem_ctx##name, (shmem_ctx_t ctx, BELFRY_SHMEM_UNWRAP parameters))

#define BELFRY_SHMEM_SETUP_CALLS(F) \
  F(void, shmem_init, (void)) \
  F(int, shmem_init_thread, (int requested, int* provided)) \
  F(void, shmem_query_thread, (int* provided)) \
  F(void, shmem_query_initialized, (int* initialized)) \
  F(void, shmem_finalize, (void)) \
  F(__attribute__((__noreturn__)) void, shmem_global_exit, (int status)) \
  F(int, shmem_my_pe, (void)) \
  F(int, shmem_n_pes, (void)) \
  F(int, shmem_pe_accessible, (int pe)) \
  F(int, shmem_addr_accessible, (const void* addr, int pe)) \
  F(void*, shmem_ptr, (const void* dest, int pe)) \
  F(void, shmem_info_get_version, (int* major, int* minor)) \
  F(void, shmem_info_get_name, (char* name)) \
  F(void, shmem_pcontrol, (int level, ...))

#define BELFRY_SHMEM_MEMORY_CALLS(F) \
  F(void*, shmem_malloc, (size_t bytes)) \
  F(void*, shmem_malloc_with_hints, (size_t bytes, long hints)) \
  F(void*, shmem_calloc, (size_t count, size_t bytes)) \
  F(void*, shmem_align, (size_t alignment, size_t bytes)) \
  F(void*, shmem_realloc, (void* ptr, size_t bytes)) \
  F(void, shmem_free, (void* ptr))

#define BELFRY_SHMEM_TEAM_CALLS(F) \
  F(int, shmem_team_my_pe, (shmem_team_t team)) \
  F(int, shmem_team_n_pes, (shmem_team_t team)) \
  F(int, shmem_team_get_config, (shmem_team_t team, long mask, shmem_team_config_t* config)) \
  F(int, shmem_team_translate_pe, (shmem_team_t src_team, int src_pe, shmem_team_t dest_team)) \
  F(int, shmem_team_split_strided, (shmem_team_t parent, int start, int stride, int count, \
      const shmem_team_config_t* config, long mask, shmem_team_t* new_team)) \
  F(int, shmem_team_split_2d, (shmem_team_t parent, int xrange, \
      const shmem_team_config_t* x_config, long x_mask, shmem_team_t* x_team, \
      const shmem_team_config_t* y_config, long y_mask, shmem_team_t* y_team)) \
  F(void, shmem_team_destroy, (shmem_team_t team)) \
  F(void*, shmem_team_ptr, (shmem_team_t team, const void* dest, int pe)) \
  F(int, shmem_ctx_create, (long options, shmem_ctx_t* ctx)) \
  F(int, shmem_team_create_ctx, (shmem_team_t team, long options, shmem_ctx_t* ctx)) \
  F(void, shmem_ctx_destroy, (shmem_ctx_t ctx)) \
  F(int, shmem_ctx_get_team, (shmem_ctx_t ctx, shmem_team_t* team)) \
  F(void, shmem_ctx_session_start, (shmem_ctx_t ctx, long options, \
      const shmem_ctx_session_config_t* config, long config_mask)) \
  F(void, shmem_ctx_session_stop, (shmem_ctx_t ctx))

#define BELFRY_SHMEM_BLOCK_CALLS(F, put, get, T) \
  BELFRY_SHMEM_PAIR(F, void, put, (T* dest, const T* source, size_t nelems, int pe)) \
  BELFRY_SHMEM_PAIR(F, void, put##_nbi, (T* dest, const T* source, size_t nelems, int pe)) \
  BELFRY_SHMEM_PAIR(F, void, get, (T* dest, const T* source, size_t nelems, int pe)) \
  BELFRY_SHMEM_PAIR(F, void, get##_nbi, (T* dest, const T* source, size_t nelems, int pe)) \
  BELFRY_SHMEM_PAIR(F, void, put##_signal, (T* dest, const T* source, size_t nelems, \
      uint64_t* sig_addr, uint64_t signal, int sig_op, int pe)) \
  BELFRY_SHMEM_PAIR(F, void, put##_signal_nbi, (T* dest, const T* source, size_t nelems, \
      uint64_t* sig_addr, uint64_t signal, int sig_op, int pe))
#define BELFRY_SHMEM_STRIDED_CALL(F, name, T) \
  BELFRY_SHMEM_PAIR(F, void, name, \
      (T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe))
#define BELFRY_SHMEM_BLOCK_STRIDED_CALL(F, name, T) \
  BELFRY_SHMEM_PAIR(F, void, name, (T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, \
      size_t bsize, size_t nblocks, int pe))
#define BELFRY_SHMEM_TYPED_RMA_CALLS(F, N, T) \
  BELFRY_SHMEM_BLOCK_CALLS(F, N##_put, N##_get, T) \
  BELFRY_SHMEM_STRIDED_CALL(F, N##_iput, T) \
  BELFRY_SHMEM_STRIDED_CALL(F, N##_iget, T) \
  BELFRY_SHMEM_BLOCK_STRIDED_CALL(F, N##_ibput, T) \
  BELFRY_SHMEM_BLOCK_STRIDED_CALL(F, N##_ibget, T) \
  BELFRY_SHMEM_PAIR(F, void, N##_p, (T* dest, T value, int pe)) \
  BELFRY_SHMEM_PAIR(F, T, N##_g, (const T* source, int pe))
#define BELFRY_SHMEM_SIZED_RMA_CALLS(F, bits) \
  BELFRY_SHMEM_BLOCK_CALLS(F, _put##bits, _get##bits, void) \
  BELFRY_SHMEM_STRIDED_CALL(F, _iput##bits, void) \
  BELFRY_SHMEM_STRIDED_CALL(F, _iget##bits, void) \
  BELFRY_SHMEM_BLOCK_STRIDED_CALL(F, _ibput##bits, void) \
  BELFRY_SHMEM_BLOCK_STRIDED_CALL(F, _ibget##bits, void)
#define BELFRY_SHMEM_RMA_CALLS(F) \
  BELFRY_SHMEM_RMA_TYPES(BELFRY_SHMEM_TYPED_RMA_CALLS, F) \
  BELFRY_SHMEM_RMA_SIZES(BELFRY_SHMEM_SIZED_RMA_CALLS, F) \
  BELFRY_SHMEM_BLOCK_CALLS(F, _putmem, _getmem, void)

#define BELFRY_SHMEM_UPDATE_CALLS(F, N, T, op) \
  BELFRY_SHMEM_PAIR(F, void, N##_atomic##op, (T* dest, T value, int pe)) \
  BELFRY_SHMEM_PAIR(F, T, N##_atomic_fetch##op, (T* dest, T value, int pe)) \
  BELFRY_SHMEM_PAIR(F, void, N##_atomic_fetch##op##_nbi, (T* fetch, T* dest, T value, int pe))
#define BELFRY_SHMEM_EXTENDED_AMO_CALLS(F, N, T) \
  BELFRY_SHMEM_PAIR(F, T, N##_atomic_fetch, (const T* source, int pe)) \
  BELFRY_SHMEM_PAIR(F, void, N##_atomic_fetch_nbi, (T* fetch, const T* source, int pe)) \
  BELFRY_SHMEM_PAIR(F, void, N##_atomic_set, (T* dest, T value, int pe)) \
  BELFRY_SHMEM_PAIR(F, T, N##_atomic_swap, (T* dest, T value, int pe)) \
  BELFRY_SHMEM_PAIR(F, void, N##_atomic_swap_nbi, (T* fetch, T* dest, T value, int pe))
#define BELFRY_SHMEM_STANDARD_AMO_CALLS(F, N, T) \
  BELFRY_SHMEM_PAIR(F, T, N##_atomic_compare_swap, (T* dest, T cond, T value, int pe)) \
  BELFRY_SHMEM_PAIR(F, void, N##_atomic_compare_swap_nbi, \
      (T* fetch, T* dest, T cond, T value, int pe)) \
  BELFRY_SHMEM_PAIR(F, void, N##_atomic_inc, (T* dest, int pe)) \
  BELFRY_SHMEM_PAIR(F, T, N##_atomic_fetch_inc, (T* dest, int pe)) \
  BELFRY_SHMEM_PAIR(F, void, N##_atomic_fetch_inc_nbi, (T* fetch, T* dest, int pe)) \
  BELFRY_SHMEM_UPDATE_CALLS(F, N, T, _add)
#define BELFRY_SHMEM_BITWISE_AMO_CALLS(F, N, T) \
  BELFRY_SHMEM_UPDATE_CALLS(F, N, T, _and) \
  BELFRY_SHMEM_UPDATE_CALLS(F, N, T, _or) \
  BELFRY_SHMEM_UPDATE_CALLS(F, N, T, _xor)
#define BELFRY_SHMEM_AMO_CALLS(F) \
  BELFRY_SHMEM_EXTENDED_AMO_TYPES(BELFRY_SHMEM_EXTENDED_AMO_CALLS, F) \
  BELFRY_SHMEM_AMO_TYPES(BELFRY_SHMEM_STANDARD_AMO_CALLS, F) \
  BELFRY_SHMEM_BITWISE_AMO_TYPES(BELFRY_SHMEM_BITWISE_AMO_CALLS, F)

/* The forms on several words, whose last parameter is `last`. */
#define BELFRY_SHMEM_SET_CALLS(F, All, all, any, some, T, last) \
  F(All, all, (T* ivars, size_t nelems, const int* status, int cmp, last)) \
  F(size_t, any, (T* ivars, size_t nelems, const int* status, int cmp, last)) \
  F(size_t, some, (T* ivars, size_t nelems, size_t* indices, const int* status, int cmp, last))
#define BELFRY_SHMEM_WATCH_CALLS(F, Result, name, T) \
  F(Result, name, (T* ivar, int cmp, T cmp_value)) \
  BELFRY_SHMEM_SET_CALLS(F, Result, name##_all, name##_any, name##_some, T, T cmp_value) \
  BELFRY_SHMEM_SET_CALLS(F, Result, name##_all_vector, name##_any_vector, name##_some_vector, T, \
      const T* cmp_values)
#define BELFRY_SHMEM_TYPED_WAIT_CALLS(F, N, T) \
  BELFRY_SHMEM_WATCH_CALLS(F, void, shmem##N##_wait_until, T) \
  BELFRY_SHMEM_WATCH_CALLS(F, int, shmem##N##_test, T)
#define BELFRY_SHMEM_SYNCHRONIZATION_CALLS(F) \
  BELFRY_SHMEM_WAIT_TYPES(BELFRY_SHMEM_TYPED_WAIT_CALLS, F) \
  BELFRY_SHMEM_PAIR(F, void, _signal_add, (uint64_t* sig_addr, uint64_t signal, int pe)) \
  BELFRY_SHMEM_PAIR(F, void, _signal_set, (uint64_t* sig_addr, uint64_t signal, int pe)) \
  F(uint64_t, shmem_signal_fetch, (const uint64_t* sig_addr)) \
  F(uint64_t, shmem_signal_wait_until, (uint64_t* sig_addr, int cmp, uint64_t cmp_value)) \
  F(void, shmem_fence, (void)) \
  F(void, shmem_ctx_fence, (shmem_ctx_t ctx)) \
  F(void, shmem_quiet, (void)) \
  F(void, shmem_ctx_quiet, (shmem_ctx_t ctx)) \
  BELFRY_SHMEM_PAIR(F, void, _pe_quiet, (const int* target_pes, size_t npes)) \
  F(void, shmem_set_lock, (long* lock)) \
  F(int, shmem_test_lock, (long* lock)) \
  F(void, shmem_clear_lock, (long* lock))

#define BELFRY_SHMEM_EXCHANGE_CALLS(F, N, mem, T) \
  F(int, shmem##N##_broadcast##mem, \
      (shmem_team_t team, T* dest, const T* source, size_t nelems, int pe_root)) \
  F(int, shmem##N##_collect##mem, (shmem_team_t team, T* dest, const T* source, size_t nelems)) \
  F(int, shmem##N##_fcollect##mem, (shmem_team_t team, T* dest, const T* source, size_t nelems)) \
  F(int, shmem##N##_alltoall##mem, (shmem_team_t team, T* dest, const T* source, size_t nelems)) \
  F(int, shmem##N##_alltoalls##mem, \
      (shmem_team_t team, T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems))
#define BELFRY_SHMEM_TYPED_EXCHANGE_CALLS(F, N, T) BELFRY_SHMEM_EXCHANGE_CALLS(F, N, , T)
/* The form on a team, and the deprecated one on an active set. */
#define BELFRY_SHMEM_REDUCTION_CALLS(F, name, T) \
  F(int, name##_reduce, (shmem_team_t team, T* dest, const T* source, size_t nreduce)) \
  F(void, name##_to_all, (T* dest, const T* source, int nreduce, int pe_start, int log_pe_stride, \
      int pe_size, T* work, long* psync))
#define BELFRY_SHMEM_BITWISE_REDUCTION_CALLS(F, N, T) \
  BELFRY_SHMEM_REDUCTION_CALLS(F, shmem##N##_and, T) \
  BELFRY_SHMEM_REDUCTION_CALLS(F, shmem##N##_or, T) \
  BELFRY_SHMEM_REDUCTION_CALLS(F, shmem##N##_xor, T)
#define BELFRY_SHMEM_ORDER_REDUCTION_CALLS(F, N, T) \
  BELFRY_SHMEM_REDUCTION_CALLS(F, shmem##N##_max, T) \
  BELFRY_SHMEM_REDUCTION_CALLS(F, shmem##N##_min, T)
#define BELFRY_SHMEM_ARITHMETIC_REDUCTION_CALLS(F, N, T) \
  BELFRY_SHMEM_REDUCTION_CALLS(F, shmem##N##_sum, T) \
  BELFRY_SHMEM_REDUCTION_CALLS(F, shmem##N##_prod, T) \
  F(int, shmem##N##_sum_inscan, (shmem_team_t team, T* dest, const T* source, size_t nelems)) \
  F(int, shmem##N##_sum_exscan, (shmem_team_t team, T* dest, const T* source, size_t nelems))
#define BELFRY_SHMEM_COLLECTIVE_CALLS(F) \
  F(void, shmem_barrier_all, (void)) \
  F(void, shmem_sync_all, (void)) \
  F(int, shmem_team_sync, (shmem_team_t team)) \
  BELFRY_SHMEM_RMA_TYPES(BELFRY_SHMEM_TYPED_EXCHANGE_CALLS, F) \
  BELFRY_SHMEM_EXCHANGE_CALLS(F, , mem, void) \
  BELFRY_SHMEM_INTEGER_TYPES(BELFRY_SHMEM_BITWISE_REDUCTION_CALLS, F) \
  BELFRY_SHMEM_RMA_TYPES(BELFRY_SHMEM_ORDER_REDUCTION_CALLS, F) \
  BELFRY_SHMEM_ARITHMETIC_TYPES(BELFRY_SHMEM_ARITHMETIC_REDUCTION_CALLS, F)

#define BELFRY_SHMEM_ACTIVE_SET int pe_start, int log_pe_stride, int pe_size, long* psync
#define BELFRY_SHMEM_ACTIVE_SET_CALLS(F, bits) \
  F(void, shmem_broadcast##bits, \
      (void* dest, const void* source, size_t nelems, int pe_root, BELFRY_SHMEM_ACTIVE_SET)) \
  F(void, shmem_collect##bits, \
      (void* dest, const void* source, size_t nelems, BELFRY_SHMEM_ACTIVE_SET)) \
  F(void, shmem_fcollect##bits, \
      (void* dest, const void* source, size_t nelems, BELFRY_SHMEM_ACTIVE_SET)) \
  F(void, shmem_alltoall##bits, \
      (void* dest, const void* source, size_t nelems, BELFRY_SHMEM_ACTIVE_SET)) \
  F(void, shmem_alltoalls##bits, (void* dest, const void* source, ptrdiff_t dst, ptrdiff_t sst, \
      size_t nelems, BELFRY_SHMEM_ACTIVE_SET))
#define BELFRY_SHMEM_OLD_EXTENDED_AMO_CALLS(F, N, T) \
  F(T, shmem##N##_fetch, (const T* source, int pe)) \
  F(void, shmem##N##_set, (T* dest, T value, int pe)) \
  F(T, shmem##N##_swap, (T* dest, T value, int pe))
#define BELFRY_SHMEM_OLD_AMO_CALLS(F, N, T) \
  F(T, shmem##N##_cswap, (T* dest, T cond, T value, int pe)) \
  F(T, shmem##N##_finc, (T* dest, int pe)) \
  F(void, shmem##N##_inc, (T* dest, int pe)) \
  F(T, shmem##N##_fadd, (T* dest, T value, int pe)) \
  F(void, shmem##N##_add, (T* dest, T value, int pe))
#define BELFRY_SHMEM_OLD_WAIT_CALLS(F, N, T) F(void, shmem##N##_wait, (T* ivar, T cmp_value))
#define BELFRY_SHMEM_DEPRECATED_CALLS(F) \
  F(void, start_pes, (int npes)) \
  F(int, _my_pe, (void)) \
  F(int, _num_pes, (void)) \
  F(void*, shmalloc, (size_t bytes)) \
  F(void*, shmemalign, (size_t alignment, size_t bytes)) \
  F(void*, shrealloc, (void* ptr, size_t bytes)) \
  F(void, shfree, (void* ptr)) \
  F(void, shmem_clear_cache_inv, (void)) \
  F(void, shmem_set_cache_inv, (void)) \
  F(void, shmem_clear_cache_line_inv, (void* dest)) \
  F(void, shmem_set_cache_line_inv, (void* dest)) \
  F(void, shmem_udcflush, (void)) \
  F(void, shmem_udcflush_line, (void* dest)) \
  F(void, shmem_barrier, (BELFRY_SHMEM_ACTIVE_SET)) \
  F(void, shmem_sync, (BELFRY_SHMEM_ACTIVE_SET)) \
  BELFRY_SHMEM_COLLECTIVE_SIZES(BELFRY_SHMEM_ACTIVE_SET_CALLS, F) \
  BELFRY_SHMEM_EXTENDED_AMO_TYPES(BELFRY_SHMEM_OLD_EXTENDED_AMO_CALLS, F) \
  BELFRY_SHMEM_AMO_TYPES(BELFRY_SHMEM_OLD_AMO_CALLS, F) \
  F(long, shmem_swap, (long* dest, long value, int pe)) \
  BELFRY_SHMEM_WAIT_TYPES(BELFRY_SHMEM_OLD_WAIT_CALLS, F) \
  F(void, shmem_wait, (long* ivar, long cmp_value)) \
  F(void, shmem_wait_until, (long* ivar, int cmp, long cmp_value))

#define BELFRY_SHMEM_CALLS(F) \
  BELFRY_SHMEM_SETUP_CALLS(F) \
  BELFRY_SHMEM_MEMORY_CALLS(F) \
  BELFRY_SHMEM_TEAM_CALLS(F) \
  BELFRY_SHMEM_RMA_CALLS(F) \
  BELFRY_SHMEM_AMO_CALLS(F) \
  BELFRY_SHMEM_SYNCHRONIZATION_CALLS(F) \
  BELFRY_SHMEM_COLLECTIVE_CALLS(F) \
  BELFRY_SHMEM_DEPRECATED_CALLS(F)

/* clang-format on */
