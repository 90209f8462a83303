// Belfry under NVSHMEM's names. Each is one call to the belfry:: API, on the current PE.
// docs/nvshmem.md lists them, and how they differ from NVSHMEM's.
#pragma once

#if !defined(__cplusplus)
#error "<nvshmem.h> is for C++, as NVSHMEM's is. A C program can use <shmem.h>."
#else

// NVSHMEM's header brings these in, and its programs rely on that.
#include <cassert>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <belfry/hal/gpu/vendor_headers.hpp>
#include <nvshmem/detail/atomics.hpp>
#include <nvshmem/detail/collectives.hpp>
#include <nvshmem/detail/runtime.hpp>
#include <nvshmem/detail/synchronization.hpp>
#include <nvshmem/detail/teams.hpp>
#include <nvshmem/detail/transfers.hpp>
#include <nvshmem/detail/types.hpp>

using namespace belfry::nvshmem;  // NOLINT(google-global-names-in-headers)

#endif
