#pragma once

#include <string>
#include <vector>

namespace belfry::cli {

/// `belfry cc`, given everything after `cc`. Reports its own errors and returns the exit status.
int cc(const std::vector<std::string>& args);

}  // namespace belfry::cli
