/* OpenSHMEM 1.6, for host programs in C and C++. */
#pragma once

#include <shmem/functions.h>

#ifdef __cplusplus
#include <shmem/overloads.hpp>
#elif defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L
#include <shmem/generics.h>
#endif
