/* OpenSHMEM's profiling interface. A program may define any function of <shmem.h> itself, and reach
 * the library's under the same name with a `p` in front. */
#pragma once

#include <shmem.h>
#include <shmem/profiling.h>
