// Whether the program is an MPI program, found out without linking MPI.
#pragma once

#include <string>

namespace belfry::launch {

/// Whether MPI_Init has been called.
bool mpi_has_started();

/// An MPI function that the program calls. Empty if it has none but those that work without a
/// world, such as MPI_Abort.
std::string mpi_call_of_program();

/// Throws Error for an MPI program that `belfry run` has started more than once.
void refuse_separate_mpi_worlds();

}  // namespace belfry::launch
