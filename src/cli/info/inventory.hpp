// What this machine offers. Each function gives lines for the user; where something is missing they
// say how to get it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <belfry/settings.hpp>

namespace belfry::cli {

using Lines = std::vector<std::string>;

/// The way through each port under these settings, or why there is none.
Lines describe_rdma_devices(const Settings& settings);

/// Asks the drivers' files under `root`, so no GPU runtime has to be installed.
Lines describe_gpus(const std::filesystem::path& root);

/// Whether a card can reach the GPUs' memory, and the GPUs its doorbell, as far as the same files
/// tell. Empty if there is no GPU.
Lines describe_gpu_direct(const std::filesystem::path& root);

/// One line for each platform of `belfry cc --gpu`.
Lines describe_compilers();

}  // namespace belfry::cli
