/* OpenSHMEM's type-generic names, for C11. */
#pragma once

#include <shmem/functions.h>

#define BELFRY_SHMEM_CASE(name, N, T) , T : shmem##N##name
#define BELFRY_SHMEM_CTX_CASE(name, N, T) , T : shmem_ctx##N##name
/* Selecting on what the pointer points to drops its qualifiers. */
#define BELFRY_SHMEM_SELECT(list, Case, name, pointer) \
  _Generic(*(pointer)BELFRY_SHMEM##list(Case, name))

#define BELFRY_SHMEM_FIRST(first, ...) (first)
#define BELFRY_SHMEM_SECOND(first, second, ...) (second)
#define BELFRY_SHMEM_FIFTH(first, second, third, fourth, fifth, ...) fifth

#define BELFRY_SHMEM_BY_FIRST(list, name, ...)       \
  BELFRY_SHMEM_SELECT(list, BELFRY_SHMEM_CASE, name, \
                      BELFRY_SHMEM_FIRST(__VA_ARGS__, 0))(__VA_ARGS__)
#define BELFRY_SHMEM_BY_SECOND(list, name, ...)      \
  BELFRY_SHMEM_SELECT(list, BELFRY_SHMEM_CASE, name, \
                      BELFRY_SHMEM_SECOND(__VA_ARGS__, 0))(__VA_ARGS__)

/* For a call that may start with a context. The branch that is not chosen must compile too, so both
 * select on the first argument that is not one. */
#define BELFRY_SHMEM_IF_CTX(first, yes, no) _Generic(first, shmem_ctx_t: yes, default: no)
#define BELFRY_SHMEM_SELECT_PAIR(list, name, first, second)                           \
  BELFRY_SHMEM_IF_CTX(first,                                                          \
                      BELFRY_SHMEM_SELECT(list, BELFRY_SHMEM_CTX_CASE, name,          \
                                          BELFRY_SHMEM_IF_CTX(first, second, first)), \
                      BELFRY_SHMEM_SELECT(list, BELFRY_SHMEM_CASE, name,              \
                                          BELFRY_SHMEM_IF_CTX(first, second, first)))
#define BELFRY_SHMEM_BY_OBJECT(list, name, ...)                            \
  BELFRY_SHMEM_SELECT_PAIR(list, name, BELFRY_SHMEM_FIRST(__VA_ARGS__, 0), \
                           BELFRY_SHMEM_SECOND(__VA_ARGS__, 0))(__VA_ARGS__)

#define shmem_put(...) BELFRY_SHMEM_BY_OBJECT(_DISTINCT_RMA_TYPES, _put, __VA_ARGS__)
#define shmem_put_nbi(...) BELFRY_SHMEM_BY_OBJECT(_DISTINCT_RMA_TYPES, _put_nbi, __VA_ARGS__)
#define shmem_get(...) BELFRY_SHMEM_BY_OBJECT(_DISTINCT_RMA_TYPES, _get, __VA_ARGS__)
#define shmem_get_nbi(...) BELFRY_SHMEM_BY_OBJECT(_DISTINCT_RMA_TYPES, _get_nbi, __VA_ARGS__)
#define shmem_p(...) BELFRY_SHMEM_BY_OBJECT(_DISTINCT_RMA_TYPES, _p, __VA_ARGS__)
#define shmem_g(...) BELFRY_SHMEM_BY_OBJECT(_DISTINCT_RMA_TYPES, _g, __VA_ARGS__)
#define shmem_iput(...) BELFRY_SHMEM_BY_OBJECT(_DISTINCT_RMA_TYPES, _iput, __VA_ARGS__)
#define shmem_iget(...) BELFRY_SHMEM_BY_OBJECT(_DISTINCT_RMA_TYPES, _iget, __VA_ARGS__)
#define shmem_ibput(...) BELFRY_SHMEM_BY_OBJECT(_DISTINCT_RMA_TYPES, _ibput, __VA_ARGS__)
#define shmem_ibget(...) BELFRY_SHMEM_BY_OBJECT(_DISTINCT_RMA_TYPES, _ibget, __VA_ARGS__)
#define shmem_put_signal(...) BELFRY_SHMEM_BY_OBJECT(_DISTINCT_RMA_TYPES, _put_signal, __VA_ARGS__)
#define shmem_put_signal_nbi(...) \
  BELFRY_SHMEM_BY_OBJECT(_DISTINCT_RMA_TYPES, _put_signal_nbi, __VA_ARGS__)
#define shmem_atomic_fetch(...) \
  BELFRY_SHMEM_BY_OBJECT(_DISTINCT_EXTENDED_AMO_TYPES, _atomic_fetch, __VA_ARGS__)
#define shmem_atomic_fetch_nbi(...) \
  BELFRY_SHMEM_BY_OBJECT(_DISTINCT_EXTENDED_AMO_TYPES, _atomic_fetch_nbi, __VA_ARGS__)
#define shmem_atomic_set(...) \
  BELFRY_SHMEM_BY_OBJECT(_DISTINCT_EXTENDED_AMO_TYPES, _atomic_set, __VA_ARGS__)
#define shmem_atomic_swap(...) \
  BELFRY_SHMEM_BY_OBJECT(_DISTINCT_EXTENDED_AMO_TYPES, _atomic_swap, __VA_ARGS__)
#define shmem_atomic_swap_nbi(...) \
  BELFRY_SHMEM_BY_OBJECT(_DISTINCT_EXTENDED_AMO_TYPES, _atomic_swap_nbi, __VA_ARGS__)
#define shmem_atomic_compare_swap(...) \
  BELFRY_SHMEM_BY_OBJECT(_DISTINCT_AMO_TYPES, _atomic_compare_swap, __VA_ARGS__)
#define shmem_atomic_compare_swap_nbi(...) \
  BELFRY_SHMEM_BY_OBJECT(_DISTINCT_AMO_TYPES, _atomic_compare_swap_nbi, __VA_ARGS__)
#define shmem_atomic_inc(...) BELFRY_SHMEM_BY_OBJECT(_DISTINCT_AMO_TYPES, _atomic_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc(...) \
  BELFRY_SHMEM_BY_OBJECT(_DISTINCT_AMO_TYPES, _atomic_fetch_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc_nbi(...) \
  BELFRY_SHMEM_BY_OBJECT(_DISTINCT_AMO_TYPES, _atomic_fetch_inc_nbi, __VA_ARGS__)
#define shmem_atomic_add(...) BELFRY_SHMEM_BY_OBJECT(_DISTINCT_AMO_TYPES, _atomic_add, __VA_ARGS__)
#define shmem_atomic_fetch_add(...) \
  BELFRY_SHMEM_BY_OBJECT(_DISTINCT_AMO_TYPES, _atomic_fetch_add, __VA_ARGS__)
#define shmem_atomic_fetch_add_nbi(...) \
  BELFRY_SHMEM_BY_OBJECT(_DISTINCT_AMO_TYPES, _atomic_fetch_add_nbi, __VA_ARGS__)
#define shmem_atomic_and(...) \
  BELFRY_SHMEM_BY_OBJECT(_DISTINCT_BITWISE_AMO_TYPES, _atomic_and, __VA_ARGS__)
#define shmem_atomic_fetch_and(...) \
  BELFRY_SHMEM_BY_OBJECT(_DISTINCT_BITWISE_AMO_TYPES, _atomic_fetch_and, __VA_ARGS__)
#define shmem_atomic_fetch_and_nbi(...) \
  BELFRY_SHMEM_BY_OBJECT(_DISTINCT_BITWISE_AMO_TYPES, _atomic_fetch_and_nbi, __VA_ARGS__)
#define shmem_atomic_or(...) \
  BELFRY_SHMEM_BY_OBJECT(_DISTINCT_BITWISE_AMO_TYPES, _atomic_or, __VA_ARGS__)
#define shmem_atomic_fetch_or(...) \
  BELFRY_SHMEM_BY_OBJECT(_DISTINCT_BITWISE_AMO_TYPES, _atomic_fetch_or, __VA_ARGS__)
#define shmem_atomic_fetch_or_nbi(...) \
  BELFRY_SHMEM_BY_OBJECT(_DISTINCT_BITWISE_AMO_TYPES, _atomic_fetch_or_nbi, __VA_ARGS__)
#define shmem_atomic_xor(...) \
  BELFRY_SHMEM_BY_OBJECT(_DISTINCT_BITWISE_AMO_TYPES, _atomic_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor(...) \
  BELFRY_SHMEM_BY_OBJECT(_DISTINCT_BITWISE_AMO_TYPES, _atomic_fetch_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor_nbi(...) \
  BELFRY_SHMEM_BY_OBJECT(_DISTINCT_BITWISE_AMO_TYPES, _atomic_fetch_xor_nbi, __VA_ARGS__)

#define shmem_wait_until(...) BELFRY_SHMEM_BY_FIRST(_DISTINCT_WAIT_TYPES, _wait_until, __VA_ARGS__)
#define shmem_wait_until_all(...) \
  BELFRY_SHMEM_BY_FIRST(_DISTINCT_WAIT_TYPES, _wait_until_all, __VA_ARGS__)
#define shmem_wait_until_any(...) \
  BELFRY_SHMEM_BY_FIRST(_DISTINCT_WAIT_TYPES, _wait_until_any, __VA_ARGS__)
#define shmem_wait_until_some(...) \
  BELFRY_SHMEM_BY_FIRST(_DISTINCT_WAIT_TYPES, _wait_until_some, __VA_ARGS__)
#define shmem_wait_until_all_vector(...) \
  BELFRY_SHMEM_BY_FIRST(_DISTINCT_WAIT_TYPES, _wait_until_all_vector, __VA_ARGS__)
#define shmem_wait_until_any_vector(...) \
  BELFRY_SHMEM_BY_FIRST(_DISTINCT_WAIT_TYPES, _wait_until_any_vector, __VA_ARGS__)
#define shmem_wait_until_some_vector(...) \
  BELFRY_SHMEM_BY_FIRST(_DISTINCT_WAIT_TYPES, _wait_until_some_vector, __VA_ARGS__)
#define shmem_test(...) BELFRY_SHMEM_BY_FIRST(_DISTINCT_WAIT_TYPES, _test, __VA_ARGS__)
#define shmem_test_all(...) BELFRY_SHMEM_BY_FIRST(_DISTINCT_WAIT_TYPES, _test_all, __VA_ARGS__)
#define shmem_test_any(...) BELFRY_SHMEM_BY_FIRST(_DISTINCT_WAIT_TYPES, _test_any, __VA_ARGS__)
#define shmem_test_some(...) BELFRY_SHMEM_BY_FIRST(_DISTINCT_WAIT_TYPES, _test_some, __VA_ARGS__)
#define shmem_test_all_vector(...) \
  BELFRY_SHMEM_BY_FIRST(_DISTINCT_WAIT_TYPES, _test_all_vector, __VA_ARGS__)
#define shmem_test_any_vector(...) \
  BELFRY_SHMEM_BY_FIRST(_DISTINCT_WAIT_TYPES, _test_any_vector, __VA_ARGS__)
#define shmem_test_some_vector(...) \
  BELFRY_SHMEM_BY_FIRST(_DISTINCT_WAIT_TYPES, _test_some_vector, __VA_ARGS__)

#define shmem_broadcast(...) BELFRY_SHMEM_BY_SECOND(_DISTINCT_RMA_TYPES, _broadcast, __VA_ARGS__)
#define shmem_collect(...) BELFRY_SHMEM_BY_SECOND(_DISTINCT_RMA_TYPES, _collect, __VA_ARGS__)
#define shmem_fcollect(...) BELFRY_SHMEM_BY_SECOND(_DISTINCT_RMA_TYPES, _fcollect, __VA_ARGS__)
#define shmem_alltoall(...) BELFRY_SHMEM_BY_SECOND(_DISTINCT_RMA_TYPES, _alltoall, __VA_ARGS__)
#define shmem_alltoalls(...) BELFRY_SHMEM_BY_SECOND(_DISTINCT_RMA_TYPES, _alltoalls, __VA_ARGS__)
#define shmem_max_reduce(...) BELFRY_SHMEM_BY_SECOND(_DISTINCT_RMA_TYPES, _max_reduce, __VA_ARGS__)
#define shmem_min_reduce(...) BELFRY_SHMEM_BY_SECOND(_DISTINCT_RMA_TYPES, _min_reduce, __VA_ARGS__)
#define shmem_and_reduce(...) \
  BELFRY_SHMEM_BY_SECOND(_DISTINCT_INTEGER_TYPES, _and_reduce, __VA_ARGS__)
#define shmem_or_reduce(...) \
  BELFRY_SHMEM_BY_SECOND(_DISTINCT_INTEGER_TYPES, _or_reduce, __VA_ARGS__)
#define shmem_xor_reduce(...) \
  BELFRY_SHMEM_BY_SECOND(_DISTINCT_INTEGER_TYPES, _xor_reduce, __VA_ARGS__)
#define shmem_sum_reduce(...) \
  BELFRY_SHMEM_BY_SECOND(_DISTINCT_ARITHMETIC_TYPES, _sum_reduce, __VA_ARGS__)
#define shmem_prod_reduce(...) \
  BELFRY_SHMEM_BY_SECOND(_DISTINCT_ARITHMETIC_TYPES, _prod_reduce, __VA_ARGS__)
#define shmem_sum_inscan(...) \
  BELFRY_SHMEM_BY_SECOND(_DISTINCT_ARITHMETIC_TYPES, _sum_inscan, __VA_ARGS__)
#define shmem_sum_exscan(...) \
  BELFRY_SHMEM_BY_SECOND(_DISTINCT_ARITHMETIC_TYPES, _sum_exscan, __VA_ARGS__)

/* With four arguments, the first is a context. */
#define shmem_signal_add(...) \
  BELFRY_SHMEM_FIFTH(__VA_ARGS__, shmem_ctx_signal_add, shmem_signal_add, 0, 0, 0)(__VA_ARGS__)
#define shmem_signal_set(...) \
  BELFRY_SHMEM_FIFTH(__VA_ARGS__, shmem_ctx_signal_set, shmem_signal_set, 0, 0, 0)(__VA_ARGS__)

/* On a team, or with four arguments on an active set. */
#define shmem_sync(...)                                                                \
  BELFRY_SHMEM_FIFTH(__VA_ARGS__, shmem_sync, shmem_sync, shmem_sync, shmem_team_sync, \
                     0)(__VA_ARGS__)

/* Deprecated. */
#define shmem_fetch(...) BELFRY_SHMEM_BY_FIRST(_DISTINCT_EXTENDED_AMO_TYPES, _fetch, __VA_ARGS__)
#define shmem_set(...) BELFRY_SHMEM_BY_FIRST(_DISTINCT_EXTENDED_AMO_TYPES, _set, __VA_ARGS__)
#define shmem_swap(...) BELFRY_SHMEM_BY_FIRST(_DISTINCT_EXTENDED_AMO_TYPES, _swap, __VA_ARGS__)
#define shmem_cswap(...) BELFRY_SHMEM_BY_FIRST(_DISTINCT_AMO_TYPES, _cswap, __VA_ARGS__)
#define shmem_finc(...) BELFRY_SHMEM_BY_FIRST(_DISTINCT_AMO_TYPES, _finc, __VA_ARGS__)
#define shmem_inc(...) BELFRY_SHMEM_BY_FIRST(_DISTINCT_AMO_TYPES, _inc, __VA_ARGS__)
#define shmem_fadd(...) BELFRY_SHMEM_BY_FIRST(_DISTINCT_AMO_TYPES, _fadd, __VA_ARGS__)
#define shmem_add(...) BELFRY_SHMEM_BY_FIRST(_DISTINCT_AMO_TYPES, _add, __VA_ARGS__)
#define shmem_wait(...) BELFRY_SHMEM_BY_FIRST(_DISTINCT_WAIT_TYPES, _wait, __VA_ARGS__)
