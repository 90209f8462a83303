// Belfry under rocSHMEM's names. Each is one call to the belfry:: API, on the current PE.
// docs/rocshmem.md lists them, and how they differ from rocSHMEM's.
#pragma once

#include <hip/hip_runtime.h>

#include <rocshmem/detail/atomics.hpp>
#include <rocshmem/detail/collectives.hpp>
#include <rocshmem/detail/mpi.hpp>
#include <rocshmem/detail/runtime.hpp>
#include <rocshmem/detail/streams.hpp>
#include <rocshmem/detail/synchronization.hpp>
#include <rocshmem/detail/teams.hpp>
#include <rocshmem/detail/tiles.hpp>
#include <rocshmem/detail/transfers.hpp>
#include <rocshmem/detail/types.hpp>
