/* OpenSHMEM's handles, constants and lists of types. */
#pragma once

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is also C. */
#include <stddef.h>
#include <stdint.h>

#define SHMEM_MAJOR_VERSION 1
#define SHMEM_MINOR_VERSION 6
#define SHMEM_MAX_NAME_LEN 256
#define SHMEM_VENDOR_STRING "Belfry"

#define SHMEM_THREAD_SINGLE 0
#define SHMEM_THREAD_FUNNELED 1
#define SHMEM_THREAD_SERIALIZED 2
#define SHMEM_THREAD_MULTIPLE 3

#define SHMEM_CMP_EQ 0
#define SHMEM_CMP_NE 1
#define SHMEM_CMP_GT 2
#define SHMEM_CMP_GE 3
#define SHMEM_CMP_LT 4
#define SHMEM_CMP_LE 5

#define SHMEM_SIGNAL_SET 0
#define SHMEM_SIGNAL_ADD 1

#define SHMEM_MALLOC_ATOMICS_REMOTE 1L
#define SHMEM_MALLOC_SIGNAL_REMOTE 2L

typedef struct belfry_shmem_ctx* shmem_ctx_t;
#define SHMEM_CTX_INVALID ((shmem_ctx_t)0)
#define SHMEM_CTX_DEFAULT ((shmem_ctx_t)1)
#define SHMEM_CTX_SERIALIZED 1L
#define SHMEM_CTX_PRIVATE 2L
#define SHMEM_CTX_NOSTORE 4L

typedef struct {
  size_t total_ops;
} shmem_ctx_session_config_t;
#define SHMEM_CTX_SESSION_BATCH 1L
#define SHMEM_CTX_SESSION_TOTAL_OPS 1L

typedef struct belfry_shmem_team* shmem_team_t;
#define SHMEM_TEAM_INVALID ((shmem_team_t)0)
#define SHMEM_TEAM_WORLD ((shmem_team_t)1)
#define SHMEM_TEAM_SHARED ((shmem_team_t)2)

typedef struct {
  int num_contexts;
} shmem_team_config_t;
#define SHMEM_TEAM_NUM_CONTEXTS 1L

/* For the collectives on active sets. */
#define SHMEM_SYNC_VALUE 0L
#define SHMEM_SYNC_SIZE 64
#define SHMEM_BARRIER_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_BCAST_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_COLLECT_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_REDUCE_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_ALLTOALL_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_ALLTOALLS_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_REDUCE_MIN_WRKDATA_SIZE 1

/* Deprecated. */
#define _SHMEM_MAJOR_VERSION SHMEM_MAJOR_VERSION
#define _SHMEM_MINOR_VERSION SHMEM_MINOR_VERSION
#define _SHMEM_MAX_NAME_LEN SHMEM_MAX_NAME_LEN
#define _SHMEM_VENDOR_STRING SHMEM_VENDOR_STRING
#define _SHMEM_CMP_EQ SHMEM_CMP_EQ
#define _SHMEM_CMP_NE SHMEM_CMP_NE
#define _SHMEM_CMP_GT SHMEM_CMP_GT
#define _SHMEM_CMP_GE SHMEM_CMP_GE
#define _SHMEM_CMP_LT SHMEM_CMP_LT
#define _SHMEM_CMP_LE SHMEM_CMP_LE
#define _SHMEM_SYNC_VALUE SHMEM_SYNC_VALUE
#define _SHMEM_BARRIER_SYNC_SIZE SHMEM_BARRIER_SYNC_SIZE
#define _SHMEM_BCAST_SYNC_SIZE SHMEM_BCAST_SYNC_SIZE
#define _SHMEM_COLLECT_SYNC_SIZE SHMEM_COLLECT_SYNC_SIZE
#define _SHMEM_REDUCE_SYNC_SIZE SHMEM_REDUCE_SYNC_SIZE
#define _SHMEM_REDUCE_MIN_WRKDATA_SIZE SHMEM_REDUCE_MIN_WRKDATA_SIZE

__extension__ typedef float _Complex belfry_complexf_t;
__extension__ typedef double _Complex belfry_complexd_t;
/* NOLINTEND(modernize-*, readability-identifier-naming) */

/* Each list calls X(A, _name, type) with its own A. The underscore keeps a program's macro, such as
 * `size`, out of our names. No two types of a DISTINCT list are the same, as a generic selection or
 * a set of overloads needs; the full list adds the typedefs. */

/* clang-format off */
#define BELFRY_SHMEM_REAL_TYPES(X, A) X(A, _float, float) X(A, _double, double)
#define BELFRY_SHMEM_COMPLEX_TYPES(X, A) \
  X(A, _complexf, belfry_complexf_t) X(A, _complexd, belfry_complexd_t)
#define BELFRY_SHMEM_SIGNED_TYPES(X, A) X(A, _int, int) X(A, _long, long) X(A, _longlong, long long)
#define BELFRY_SHMEM_UNSIGNED_TYPES(X, A) \
  X(A, _uint, unsigned int) X(A, _ulong, unsigned long) X(A, _ulonglong, unsigned long long)
#define BELFRY_SHMEM_SHORT_TYPES(X, A) X(A, _short, short) X(A, _ushort, unsigned short)

#define BELFRY_SHMEM_DISTINCT_BITWISE_AMO_TYPES(X, A) \
  BELFRY_SHMEM_UNSIGNED_TYPES(X, A) X(A, _int32, int32_t) X(A, _int64, int64_t)
#define BELFRY_SHMEM_BITWISE_AMO_TYPES(X, A) \
  BELFRY_SHMEM_DISTINCT_BITWISE_AMO_TYPES(X, A) X(A, _uint32, uint32_t) X(A, _uint64, uint64_t)

#define BELFRY_SHMEM_DISTINCT_AMO_TYPES(X, A) \
  BELFRY_SHMEM_SIGNED_TYPES(X, A) BELFRY_SHMEM_UNSIGNED_TYPES(X, A)
#define BELFRY_SHMEM_AMO_TYPES(X, A) \
  BELFRY_SHMEM_SIGNED_TYPES(X, A) BELFRY_SHMEM_BITWISE_AMO_TYPES(X, A) \
  X(A, _size, size_t) X(A, _ptrdiff, ptrdiff_t)

#define BELFRY_SHMEM_DISTINCT_EXTENDED_AMO_TYPES(X, A) \
  BELFRY_SHMEM_DISTINCT_AMO_TYPES(X, A) BELFRY_SHMEM_REAL_TYPES(X, A)
#define BELFRY_SHMEM_EXTENDED_AMO_TYPES(X, A) \
  BELFRY_SHMEM_AMO_TYPES(X, A) BELFRY_SHMEM_REAL_TYPES(X, A)

#define BELFRY_SHMEM_DISTINCT_WAIT_TYPES(X, A) \
  BELFRY_SHMEM_DISTINCT_AMO_TYPES(X, A) BELFRY_SHMEM_SHORT_TYPES(X, A)
#define BELFRY_SHMEM_WAIT_TYPES(X, A) BELFRY_SHMEM_AMO_TYPES(X, A) BELFRY_SHMEM_SHORT_TYPES(X, A)

#define BELFRY_SHMEM_DISTINCT_INTEGER_TYPES(X, A) \
  BELFRY_SHMEM_DISTINCT_WAIT_TYPES(X, A) \
  X(A, _char, char) X(A, _schar, signed char) X(A, _uchar, unsigned char)
#define BELFRY_SHMEM_INTEGER_TYPES(X, A) \
  BELFRY_SHMEM_WAIT_TYPES(X, A) \
  X(A, _char, char) X(A, _schar, signed char) X(A, _uchar, unsigned char) \
  X(A, _int8, int8_t) X(A, _int16, int16_t) X(A, _uint8, uint8_t) X(A, _uint16, uint16_t)

#define BELFRY_SHMEM_DISTINCT_RMA_TYPES(X, A) \
  BELFRY_SHMEM_DISTINCT_INTEGER_TYPES(X, A) BELFRY_SHMEM_REAL_TYPES(X, A) \
  X(A, _longdouble, long double)
#define BELFRY_SHMEM_RMA_TYPES(X, A) \
  BELFRY_SHMEM_INTEGER_TYPES(X, A) BELFRY_SHMEM_REAL_TYPES(X, A) X(A, _longdouble, long double)

#define BELFRY_SHMEM_DISTINCT_ARITHMETIC_TYPES(X, A) \
  BELFRY_SHMEM_DISTINCT_RMA_TYPES(X, A) BELFRY_SHMEM_COMPLEX_TYPES(X, A)
#define BELFRY_SHMEM_ARITHMETIC_TYPES(X, A) \
  BELFRY_SHMEM_RMA_TYPES(X, A) BELFRY_SHMEM_COMPLEX_TYPES(X, A)

/* These call X(A, bits). */
#define BELFRY_SHMEM_COLLECTIVE_SIZES(X, A) X(A, 32) X(A, 64)
#define BELFRY_SHMEM_RMA_SIZES(X, A) X(A, 8) X(A, 16) X(A, 32) X(A, 64) X(A, 128)
/* clang-format on */

#define BELFRY_SHMEM_UNWRAP(...) __VA_ARGS__
