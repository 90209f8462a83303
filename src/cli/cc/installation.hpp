#pragma once

#include <string>
#include <vector>

namespace belfry::cli::driver {

/// Where this copy of Belfry is and how it was built. The driver knows no path but these.
struct Installation {
  std::string version;
  std::string c_compiler;
  std::string cxx_compiler;
  /// The public headers.
  std::vector<std::string> include_directories;
  /// The folders that hold <hip/hip_runtime.h> for the two platforms that are not HIP.
  std::string cpu_include_directory;
  std::string cuda_include_directory;
  /// Links to AMD's device libraries, with gfx942 added. Empty if the build found none.
  std::string hip_device_libraries;
  std::string shared_library;
  /// The static library and all that it needs, in link order.
  std::vector<std::string> static_libraries;
  /// What lets a seed see the C library's blocking calls: an archive, and the same to preload.
  std::string libc_shim;
  std::string preloaded_libc_shim;
  /// What is preloaded to let a seed take over MPI's calls.
  std::string mpi_shim;
  /// The archive that a program built with --check needs too.
  std::string check_hooks;
  /// What `belfry vnic` preloads. A build with sanitizers has no such file.
  std::string virtual_device;
  /// What the library's debug information calls the source tree.
  std::string source_name;
  /// What every program needs because the library was built with it.
  std::vector<std::string> sanitizer_flags;

  /// Empty if `hip_device_libraries` can be used, or else what to do about it.
  [[nodiscard]] std::string hip_remedy() const;
};

/// Makes relative paths start from the folder above the running tool's, so that it can be moved.
Installation anchored(Installation description);

/// CMake generates this from installation.cpp.in.
const Installation& installation();

}  // namespace belfry::cli::driver
