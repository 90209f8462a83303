// PEs that meet by a unique ID have no launcher, so the first to arrive stands in for it, on a task
// of its own. The protocol is that of protocol.hpp, with two differences: a session opens with the
// PE's Placement and gets no welcome, and the hub ends the job by sending each PE an end notice.
#pragma once

#include <chrono>

#include "src/launch/descriptor.hpp"

namespace belfry::launch {

/// Admits `size` PEs within `limit`, which may be 0 for none, and serves them. Returns once all
/// have left, or once it has shown the job's first cause of failure and told them to end.
void serve_group(Descriptor listener, int size, std::chrono::milliseconds limit);

}  // namespace belfry::launch
