// What CUDA source needs between the preprocessor and the rewriter.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace belfry::cli::driver {

/// What __host__ is defined as while CUDA source is preprocessed.
inline constexpr std::string_view host_marker = "__belfry_host__";

std::string without_host_markers(std::string text);

struct CudaSurvey {
  /// The program's own text has names of HIP or rocSHMEM, and none of CUDA or NVSHMEM.
  bool is_hip = false;
  /// One of the files that it was made from mentions __CUDA_ARCH__.
  bool tests_architecture = false;
};

/// `text` is preprocessed, and `own_directories` hold Belfry's headers.
CudaSurvey survey_cuda(std::string_view text, const std::vector<std::string>& own_directories);

/// nvcc compiles a file twice, and defines __CUDA_ARCH__ only for the GPU. This makes one text of
/// the two: device code comes from `device`, host code from `host`, and a function for both sides
/// gets both bodies. Throws Error, with file and line, for a declaration that differs.
std::string merge_passes(std::string_view host, std::string_view device,
                         const std::vector<std::string>& own_directories);

}  // namespace belfry::cli::driver
