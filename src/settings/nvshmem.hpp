// NVSHMEM's defaults and variables. They apply only to a PE that NVSHMEM's calls start.
#pragma once

#include <belfry/settings.hpp>

namespace belfry {

/// Settings::from_environment(), with the heap in GPU memory, and with the NVSHMEM_* variables for
/// each setting whose BELFRY_* variable is unset. Throws Error for a bad value.
Settings nvshmem_settings();

/// Whether NVSHMEM_BOOTSTRAP asks for MPI_COMM_WORLD.
bool nvshmem_starts_on_mpi();

}  // namespace belfry
