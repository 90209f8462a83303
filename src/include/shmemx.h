/* OpenSHMEM requires this header for a library's extensions. Belfry's are in <belfry/belfry.hpp>.
 * This one has the names under which Sandia OpenSHMEM offered calls that are now in OpenSHMEM 1.6.
 */
#pragma once

#include <shmem.h>

#ifdef __cplusplus
extern "C" {
#endif

/* clang-format off */
#define BELFRY_SHMEMX_ALIAS(name) extern __typeof__(shmem##name) shmemx##name __asm__("shmem" #name);
#define BELFRY_SHMEMX_PAIR(name) BELFRY_SHMEMX_ALIAS(name) BELFRY_SHMEMX_ALIAS(_ctx##name)
#define BELFRY_SHMEMX_TYPED(unused, N, T) BELFRY_SHMEMX_PAIR(N##_ibput) BELFRY_SHMEMX_PAIR(N##_ibget)
#define BELFRY_SHMEMX_SIZED(unused, bits) \
  BELFRY_SHMEMX_PAIR(_ibput##bits) BELFRY_SHMEMX_PAIR(_ibget##bits)
#define BELFRY_SHMEMX_SCANS(unused, N, T) \
  BELFRY_SHMEMX_ALIAS(N##_sum_inscan) BELFRY_SHMEMX_ALIAS(N##_sum_exscan)
BELFRY_SHMEM_RMA_TYPES(BELFRY_SHMEMX_TYPED, _)
BELFRY_SHMEM_RMA_SIZES(BELFRY_SHMEMX_SIZED, _)
BELFRY_SHMEM_ARITHMETIC_TYPES(BELFRY_SHMEMX_SCANS, _)
/* clang-format on */

#ifdef __cplusplus
}
#endif

/* NOLINTBEGIN(readability-identifier-naming) */
#define shmemx_ibput shmem_ibput
#define shmemx_ibget shmem_ibget
#define shmemx_sum_inscan shmem_sum_inscan
#define shmemx_sum_exscan shmem_sum_exscan
#define shmemx_signal_add shmem_signal_add
#define shmemx_signal_set shmem_signal_set
#define shmemx_ctx_signal_add shmem_ctx_signal_add
#define shmemx_ctx_signal_set shmem_ctx_signal_set
/* NOLINTEND(readability-identifier-naming) */
