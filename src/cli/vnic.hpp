#pragma once

#include <string>
#include <vector>

namespace belfry::cli {

/// Runs the command on a new fabric of virtual devices, with the options that the environment
/// holds. Gives its status once all that it started has gone.
int run_on_virtual_fabric(const std::vector<std::string>& command);

}  // namespace belfry::cli
