// Starting the process of one PE.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "hal/base/descriptor.hpp"
#include "src/bootstrap/outcome.hpp"
#include "src/testing/seeding.hpp"

namespace belfry::cli {

/// Executes the command in this process. Returns only to say why it cannot.
launch::Outcome replace_process(std::vector<std::string> command);

class Spawner {
 public:
  /// PEs start with `signal_mask`. Raises this process's descriptor limit, though not theirs, and
  /// throws Error if it is too low for `pes`.
  Spawner(std::vector<std::string> command, int pes, std::optional<std::uint64_t> seed,
          const sigset_t& signal_mask);

  /// A program that cannot be run ends the job through `control`, with status 126 or 127.
  pid_t start(int rank, const hal::Descriptor& control);

 private:
  void prepare(int rank, int control) const;
  [[noreturn]] void execute();

  std::vector<std::string> command_;
  int pes_;
  sigset_t signal_mask_;
  rlimit descriptor_limit_{};
  std::optional<LauncherSchedule> schedule_;
  hal::Descriptor no_input_;
  hal::Descriptor libc_shim_;
  hal::Descriptor mpi_shim_;
  /// Holds the number at which every PE finds its control socket.
  hal::Descriptor control_slot_;
};

}  // namespace belfry::cli
