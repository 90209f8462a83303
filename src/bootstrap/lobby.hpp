// PEs that meet by a unique ID have no launcher, so the first to arrive runs a Hub on a task of its
// own. This lets them in. Such a PE opens its session with its Placement, and the job ends by an
// end notice to each PE.
#pragma once

#include <chrono>

#include "src/bootstrap/protocol.hpp"

namespace belfry::launch {

/// Admits `size` PEs within `limit`, which may be 0 for none, and serves them. Returns once all
/// have left, or once it has shown the job's first cause of failure and told them to end.
void serve_group(Descriptor listener, int size, std::chrono::milliseconds limit);

}  // namespace belfry::launch
