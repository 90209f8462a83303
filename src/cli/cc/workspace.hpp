#pragma once

#include <csignal>
#include <filesystem>
#include <optional>
#include <string>

#include "src/cli/cc/request.hpp"

namespace belfry::cli::driver {

/// Thrown when a step has failed and already said why.
struct StepFailed {
  int status;
};

/// A program to run, and what to tell someone who lacks it.
struct Tool {
  std::string program;
  std::string remedy;

  /// Searches PATH. Throws Error, with the remedy, if the program is not there.
  std::filesystem::path locate() const;
};

/// A private directory for intermediate files, and the compilers that run in it. While it lives,
/// signals that would end the process wait until the directory is gone.
class Workspace {
 public:
  explicit Workspace(bool verbose);
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  /// A path that no other call returns.
  std::string new_path(const std::string& suffix);

  /// Runs `launcher... tool arguments...` to its end. Throws StepFailed unless it succeeds.
  void run(const Tool& tool, const Words& arguments, const Words& launcher = {});

  /// Runs `tool arguments...` with its messages thrown away.
  bool succeeds(const Tool& tool, const Words& arguments);

 private:
  /// Gives the exit status. A negative `error_stream` is this process's own.
  int status_of(const Tool& tool, const Words& arguments, const Words& launcher, int error_stream);
  int wait_for(pid_t child);

  bool verbose_;
  std::filesystem::path directory_;
  int paths_given_ = 0;
  sigset_t held_{};
  sigset_t original_mask_{};
  std::optional<int> interruption_;
};

}  // namespace belfry::cli::driver
