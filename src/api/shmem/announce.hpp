#pragma once

namespace belfry::shmem {

/// Prints what SHMEM_VERSION, SHMEM_INFO and SHMEM_DEBUG ask for, once the PE has started.
void announce();

}  // namespace belfry::shmem
