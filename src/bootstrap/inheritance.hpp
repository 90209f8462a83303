// What this process inherited from whatever started it.
#pragma once

#include <optional>

#include "src/bootstrap/bootstrap.hpp"

namespace belfry::launch {

struct Inheritance {
  Placement placement;
  int control = -1;
};

/// Empty without a launcher, and in the children of a PE that has joined. Throws Error if the
/// launcher's socket was lost on the way, or under a launcher that Belfry cannot work with.
std::optional<Inheritance> find_inheritance();

/// The same, and from now on this process is the PE: its children inherit nothing, and it dies with
/// the launcher.
std::optional<Inheritance> claim_inheritance();

/// The control socket, if `belfry run` started this process. It does not throw.
std::optional<int> belfry_run_socket();

/// The place that mpirun or srun gave this process, unless `belfry run` started it.
std::optional<Placement> foreign_placement();

/// Whether a process without an Inheritance is one of several that a PMIx launcher started.
bool joins_through_pmix();

}  // namespace belfry::launch
