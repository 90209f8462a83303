#pragma once

#include <optional>

namespace belfry::test {

/// This process's rank, if `belfry run` started it or it is one of several that `mpirun` or `srun`
/// did. Throws Error under a launcher through which the PEs could not meet.
std::optional<int> launched_rank();

}  // namespace belfry::test
