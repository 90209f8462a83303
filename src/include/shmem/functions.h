/* OpenSHMEM's functions, without the type-generic names. */
#pragma once

#include <shmem/calls.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BELFRY_SHMEM_DECLARE(Result, name, parameters) Result name parameters;
BELFRY_SHMEM_CALLS(BELFRY_SHMEM_DECLARE) /* NOLINT(modernize-*, readability-identifier-naming) */
#undef BELFRY_SHMEM_DECLARE

#ifdef __cplusplus
}
#endif
