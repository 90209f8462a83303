#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace belfry::cli::driver::cuda {

/// nvcc compiles a file twice, and defines __CUDA_ARCH__ only for the GPU. This makes one text of
/// the two: device code comes from `device`, host code from `host`, and a function for both sides
/// gets both bodies. Throws Error, with file and line, where one text cannot serve both sides.
std::string merge_passes(std::string_view host, std::string_view device,
                         const std::vector<std::string>& own_directories);

}  // namespace belfry::cli::driver::cuda
