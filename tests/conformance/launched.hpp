#pragma once

#include <cstddef>
#include <optional>

#include <belfry/host_runtime.hpp>

namespace belfry::test {

/// This process's rank, if `belfry run` started it or it is one of several that `mpirun` or `srun`
/// did. Throws Error under a launcher through which the PEs could not meet.
std::optional<int> launched_rank();

/// How far the PE's heap may grow, with the library's own part of it.
std::size_t heap_capacity(const HostRuntime& runtime);

}  // namespace belfry::test
