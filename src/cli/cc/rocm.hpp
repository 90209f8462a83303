// Finds AMD's own installation of HIP. The distribution's, which lies under /usr, is not one.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace belfry::cli::driver {

struct Rocm {
  std::filesystem::path root;

  /// amdclang++, or else its clang++ or hipcc.
  [[nodiscard]] std::optional<std::string> compiler() const;
  /// Such as 6.3.3, or empty if it does not say.
  [[nodiscard]] std::string version() const;
  /// The parts that `belfry cc` needs and it lacks, each with its package.
  [[nodiscard]] std::vector<std::string> missing() const;
};

/// The installation that a compiler is part of.
std::optional<Rocm> rocm_around(const std::filesystem::path& compiler);

/// The one that ROCM_PATH names, even if it is incomplete. Without that variable, the one whose
/// amdclang++ or hipcc is on PATH, or else a complete /opt/rocm.
std::optional<Rocm> find_rocm();

/// What compiles for AMD unless BELFRY_CXX is set: the compiler of `rocm`, or else the
/// distribution's clang, or else its hipcc. The program may be missing.
std::string default_hip_compiler(const std::optional<Rocm>& rocm);

}  // namespace belfry::cli::driver
