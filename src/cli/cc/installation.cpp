#include "src/cli/cc/installation.hpp"

#include <filesystem>

namespace belfry::cli::driver {

namespace fs = std::filesystem;

std::string Installation::hip_remedy() const {
  if (hip_device_libraries.empty()) {
    return "install llvm-19, libamdhip64-dev and rocm-device-libs, and build Belfry again";
  }
  const bool complete = fs::exists(fs::path(hip_device_libraries) / "ocml.bc") &&
                        fs::exists("/usr/include/hip/hip_runtime.h");
  return complete ? "" : "install libamdhip64-dev and rocm-device-libs";
}

Installation anchored(Installation description) {
  const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  const auto anchor = [&](std::string& path) {
    if (!path.empty() && !path.starts_with('-')) path = prefix / path;
  };
  for (std::string& path : description.include_directories) anchor(path);
  for (std::string& path : description.static_libraries) anchor(path);
  anchor(description.shared_library);
  anchor(description.libc_shim);
  anchor(description.preloaded_libc_shim);
  anchor(description.mpi_shim);
  anchor(description.cpu_include_directory);
  anchor(description.cuda_include_directory);
  anchor(description.hip_device_libraries);
  anchor(description.check_hooks);
  anchor(description.virtual_device);
  return description;
}

}  // namespace belfry::cli::driver
