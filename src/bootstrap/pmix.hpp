// The launchers that speak PMIx: Open MPI's mpirun, and srun --mpi=pmix.
//
// PMIx only introduces the PEs to each other. It cannot carry a job's every allgather: it deletes
// no key and sends all of a process's keys with each commit, and a key that is written again may go
// on giving its old value.
#pragma once

#include <belfry/rendezvous.hpp>

namespace belfry::launch {

/// Whether this process has a PMIx rank, its own or one that it inherited.
bool pmix_is_offered();

/// Whether that rank belongs to an ancestor, which makes this process no part of the job.
bool pmix_is_taken();

/// All the launcher's processes. The first call connects to it until this process exits, and the
/// process ends if the launcher dies. An MPI library may use PMIx as well, before or after. Throws
/// Error.
Rendezvous pmix_rendezvous();

}  // namespace belfry::launch
