// Settles, for the mlx5 NIC, whether kernels' rings and the heap go in the GPU's memory.
#pragma once

#include <string>
#include <vector>

#include <belfry/settings.hpp>

#include "hal/nic/rdma/path.hpp"
#include "src/bootstrap/bootstrap.hpp"
#include "src/runtime/topology.hpp"

namespace belfry {

/// Collective. Replaces each `auto` of the two in `settings`, and fills in what `topology` says of
/// the heap. For each that stays in host memory, one PE gets a line that tells the user why. Throws
/// Error if rings are asked to be where the card cannot reach them.
std::vector<std::string> place_in_gpu(Bootstrap& bootstrap, const hal::rdma::Path& path,
                                      Settings& settings, Topology& topology);

}  // namespace belfry
