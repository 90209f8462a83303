// A Rendezvous on an MPI communicator, for an API whose header does not include <mpi.h>.
#pragma once

#include <belfry/rendezvous.hpp>

#include "sim/mpi/abi.hpp"

namespace belfry::detail {

/// Finds MPI's functions among the loaded symbols, so the program may have opened it by dlopen().
class MpiRendezvous {
 public:
  /// `communicator` points to an MPI_Comm, or is null for MPI_COMM_WORLD. Throws Error unless MPI
  /// is running and the caller is in the communicator.
  explicit MpiRendezvous(const void* communicator);

  /// It lasts as long as this does.
  Rendezvous rendezvous();

 private:
  sim::mpi::Handle communicator_{};
};

}  // namespace belfry::detail
