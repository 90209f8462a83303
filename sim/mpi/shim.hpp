// What the library and the preloaded shim.cpp know of each other.
#pragma once

namespace belfry::sim::mpi {

/// Stands for any of MPI's functions.
using Function = void (*)();
/// Gives what to call in place of the function `name`, or null for the program's own MPI.
using Diversion = Function (*)(const char* name);

}  // namespace belfry::sim::mpi

/// Has the shim ask `diversion` at every call from now on.
extern "C" void belfry_divert_mpi(belfry::sim::mpi::Diversion diversion) noexcept;
