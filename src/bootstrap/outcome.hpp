// How a job ended, and the words for it.
#pragma once

#include <span>
#include <string>

namespace belfry::launch {

struct Outcome {
  int status = 0;
  /// Shown to the user unless empty.
  std::string cause;
};

/// The status that a shell gives a process killed by `signal`.
constexpr int status_for(int signal) { return 128 + signal; }

/// "SIGSEGV (Segmentation fault)".
std::string describe_signal(int signal);

/// "PE 3", or "PEs 0-2, 5". `ranks` ascend.
std::string describe_pes(std::span<const int> ranks);

/// The cause to give for a PE that has gone, when its exit status cannot be known.
std::string exited_unfinalized(int rank);

/// For a PE whose `wait_status`, as waitpid gives it, is not a clean exit.
Outcome failed_exit(int rank, int wait_status);

}  // namespace belfry::launch
