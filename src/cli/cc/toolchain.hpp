#pragma once

#include <memory>
#include <optional>
#include <string>

#include "src/cli/cc/request.hpp"
#include "src/cli/cc/workspace.hpp"

namespace belfry::cli::driver {

/// Whether `flag` asks for a standard of C++ that is too old for Belfry's headers.
bool is_before_cxx17(const std::string& flag);

/// One source to take to one stage.
struct Job {
  Source source;
  Stage stage;
  /// None: standard output, or nothing for Stage::syntax.
  std::optional<std::string> output;
  /// The -M flags, with the file and target that the compiler could not work out for itself.
  Words dependency_flags;

  /// The flag that stops at `stage`, and -o.
  Words stage_flags() const;
};

/// How one GPU platform compiles C++ and links.
class Toolchain {
 public:
  Toolchain(const Request& request, Workspace& workspace)
      : request_(request), workspace_(workspace) {}
  virtual ~Toolchain() = default;
  Toolchain(const Toolchain&) = delete;
  Toolchain& operator=(const Toolchain&) = delete;

  virtual Tool compiler() const = 0;
  virtual void compile(const Job& job) = 0;
  /// `inputs` are the objects, libraries and linker flags, in order.
  virtual void link(const Words& inputs) = 0;

  /// C and assembly are the same on every platform.
  void compile_c(const Job& job);

 protected:
  /// `fallback`, unless BELFRY_CXX names another.
  static Tool cxx_or(Tool fallback);
  Tool host_compiler() const;

  /// The flags for every step: the library's sanitizers, then the user's.
  Words common_flags() const;
  /// common_flags() without a C standard.
  Words cxx_flags() const;
  /// Belfry's headers and `platform_directory`, if not empty, and the user's preprocessor flags.
  Words preprocessor_flags(const Job& job, const std::string& platform_directory) const;
  /// A whole link, with `runtime` last.
  Words link_arguments(const Words& inputs, const Words& runtime) const;

  const Request& request() const { return request_; }
  Workspace& workspace() const { return workspace_; }

 private:
  /// What --check adds, after the user's flags.
  Words instrumentation_flags(const std::string& compiler) const;

  const Request& request_;
  Workspace& workspace_;
};

std::unique_ptr<Toolchain> make_cpu_toolchain(const Request& request, Workspace& workspace);
std::unique_ptr<Toolchain> make_hip_toolchain(const Request& request, Workspace& workspace);
std::unique_ptr<Toolchain> make_cuda_toolchain(const Request& request, Workspace& workspace);

}  // namespace belfry::cli::driver
