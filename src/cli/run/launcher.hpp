#pragma once

#include <string>
#include <vector>

#include <belfry/settings.hpp>

namespace belfry::cli {

inline constexpr int most_pes = 1024;

struct Job {
  int pes = 1;
  /// The program and its arguments. The PEs also inherit this process's environment.
  std::vector<std::string> command;
  /// What that environment says.
  Settings settings;
};

/// Opens /dev/null for any that is closed. Otherwise another file could be given its number.
void open_standard_streams();

/// Runs the job, prints its first failure and gives its status once all its processes are gone.
/// The calling process must have only one thread.
int launch_job(const Job& job);

}  // namespace belfry::cli
