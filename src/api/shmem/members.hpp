#pragma once

#include <belfry/collectives.hpp>

#include "src/api/shmem/define.hpp"

/// The active set that the parameters BELFRY_SHMEM_ACTIVE_SET name.
#define BELFRY_ACTIVE_SET active_set(pe_start, log_pe_stride, pe_size, psync)

namespace belfry::shmem {

static_assert(ActiveSet::sync_words <= SHMEM_SYNC_SIZE);

ActiveSet active_set(int first, int log_stride, int count, long* sync);

}  // namespace belfry::shmem
