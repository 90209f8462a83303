/* The second name of each of OpenSHMEM's functions. */
#pragma once

#include <shmem/calls.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BELFRY_SHMEM_DECLARE(Result, name, parameters) Result p##name parameters;
BELFRY_SHMEM_CALLS(BELFRY_SHMEM_DECLARE) /* NOLINT(modernize-*) */
#undef BELFRY_SHMEM_DECLARE

#ifdef __cplusplus
}
#endif
