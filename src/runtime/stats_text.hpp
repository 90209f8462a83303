#pragma once

#include <string>

#include <belfry/stats.hpp>

namespace belfry {

/// The lines that --stats prints for one PE.
std::string describe(const Stats& stats, int pe);

}  // namespace belfry
