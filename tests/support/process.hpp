// Running a program from a test.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <set>
#include <string>
#include <vector>

#include "hal/base/descriptor.hpp"

namespace belfry::test {

struct ProcessOptions {
  /// "NAME=VALUE" sets a variable and "NAME" removes it. The rest is inherited.
  std::vector<std::string> environment{};
  /// All of standard input.
  std::string input{};
  /// Empty: the test's own.
  std::string directory{};
  /// If set, the path of a terminal that becomes the controlling one and standard input.
  std::string terminal{};
  /// After this long the process's group is killed and the call that waits throws.
  std::chrono::milliseconds limit = std::chrono::seconds{120};
};

struct ProcessResult {
  /// The exit status, or 128 plus the signal that killed it.
  int status = 0;
  std::string out;
  std::string err;
};

/// A running program in a session of its own, whose group is killed if it is not waited for.
class Process {
 public:
  /// `command` is an argument vector whose first word is looked up in PATH.
  explicit Process(std::vector<std::string> command, const ProcessOptions& options = {});
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  [[nodiscard]] pid_t id() const { return id_; }

  /// Waits until standard output has `count` lines, and gives it. Throws if it closes first.
  const std::string& await_lines(std::size_t count);

  /// Waits until the program has exited and all that share its output have closed it.
  ProcessResult wait();

 private:
  void collect();

  std::string name_;
  std::chrono::nanoseconds deadline_;
  pid_t id_ = 0;
  bool reaped_ = false;
  hal::Descriptor out_;
  hal::Descriptor err_;
  ProcessResult result_;
};

ProcessResult run_process(std::vector<std::string> command, const ProcessOptions& options = {});

/// Those in /dev/shm. Open MPI's are left out, since other tests may be running it.
std::set<std::string> shared_memory_files();

}  // namespace belfry::test
