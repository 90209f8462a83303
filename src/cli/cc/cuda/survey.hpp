// What a .cu file's own text says about how to compile it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace belfry::cli::driver::cuda {

/// Whether the program uses HIP, rocSHMEM or Belfry's C++ API, and nothing of CUDA or NVSHMEM.
/// `text` is preprocessed with -dI and without nvcc's macros. `own_directories` hold Belfry's
/// headers.
bool is_hip_source(std::string text, const std::vector<std::string>& own_directories);

/// Whether the file exists and mentions __CUDA_ARCH__.
bool file_tests_architecture(const std::string& path);

/// Whether one of the files that the preprocessed `text` was made from does, other than Belfry's.
bool tests_architecture(std::string_view text, const std::vector<std::string>& own_directories);

}  // namespace belfry::cli::driver::cuda
