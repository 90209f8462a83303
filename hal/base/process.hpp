// Finding and starting other programs. A command is an argument vector, never a shell's string.
#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

namespace belfry::hal {

/// The executable file that `name` means: itself if it has a slash, and else the first in PATH.
std::optional<std::string> find_program(const std::string& name);

/// The form that exec() takes. It points into `words`.
std::vector<char*> exec_vector(std::vector<std::string>& words);

struct SpawnOptions {
  /// "NAME=VALUE" sets a variable and "NAME" removes it. The rest is inherited.
  std::vector<std::string> environment{};
  /// Standard input, output and error. Negative: the caller's own.
  std::array<int, 3> streams{-1, -1, -1};
  /// A file to open as standard input. In a new session, a terminal becomes the controlling one.
  std::string input_file{};
  /// Empty: the caller's own.
  std::string directory{};
  /// Null: the caller's own.
  const sigset_t* blocked_signals = nullptr;
  /// Starts a session, in which no signal is ignored.
  bool new_session = false;
};

/// Starts `command`, whose first word is looked up in PATH. Throws std::system_error.
pid_t spawn(std::vector<std::string> command, const SpawnOptions& options = {});

/// Runs `command` to its end and gives its standard output. Its errors are not shown.
std::string output_of(std::vector<std::string> command);

}  // namespace belfry::hal
