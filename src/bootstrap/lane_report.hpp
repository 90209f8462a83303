// Tells the user where the lanes of a stuck job are.
#pragma once

#include <span>
#include <vector>

#include "hal/gpu/cpu/survey.hpp"

namespace belfry::launch {

/// `surveys` has one for each of `ranks`, which ascend. PEs that read the same are shown once, and
/// those that run no kernel on the CPU executor not at all.
void print_lanes(std::span<const int> ranks, const std::vector<hal::executor::Survey>& surveys);

/// For a PE that is a process, and has nobody to collect the other PEs' lanes.
void print_own_lanes(int rank);

}  // namespace belfry::launch
