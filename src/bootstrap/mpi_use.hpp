// Whether the program is an MPI program, found out without linking MPI.
#pragma once

#include <string>

namespace belfry::launch {

/// Whether MPI_Init has been called.
bool mpi_has_started();

/// An MPI function that the program calls. Empty if it has none but those that work without a
/// world, such as MPI_Abort.
std::string mpi_call_of_program();

/// Whether the program has an MPI whose calls a seed has taken over. It is false until the seed
/// gives the function that knows.
bool has_seeded_mpi();
void set_seeded_mpi_query(bool (*query)());

/// Throws Error for an MPI program that `belfry run` has started more than once, with no seed.
void refuse_separate_mpi_worlds();

}  // namespace belfry::launch
