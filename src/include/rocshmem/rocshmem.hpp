// Belfry under rocSHMEM's names. Each is one call to the belfry:: API, on the current PE.
#pragma once

#include <hip/hip_runtime.h>

#include <rocshmem/detail/atomics.hpp>
#include <rocshmem/detail/runtime.hpp>
#include <rocshmem/detail/synchronization.hpp>
#include <rocshmem/detail/transfers.hpp>
#include <rocshmem/detail/types.hpp>
