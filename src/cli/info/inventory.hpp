// What this machine offers. Each function gives lines for the user; where something is missing they
// say how to get it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace belfry::cli {

using Lines = std::vector<std::string>;

Lines describe_rdma_devices();

/// Asks the drivers' files under `root`, so no GPU runtime has to be installed.
Lines describe_gpus(const std::filesystem::path& root);

/// One line for each platform of `belfry cc --gpu`.
Lines describe_compilers();

}  // namespace belfry::cli
