/* OpenSHMEM requires this header for a library's extensions. Belfry's are in <belfry/belfry.hpp>.
 */
#pragma once

#include <shmem.h>
