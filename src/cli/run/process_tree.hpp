// Ending everything that this process started. It must be a subreaper, so that no descendant can
// leave its tree by outliving a parent, and must have SIGCHLD blocked.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <vector>

namespace belfry::cli {

class ProcessTree {
 public:
  /// Children that exist already, as they may when a shell execs us, are no part of the tree.
  ProcessTree();

  void send(int signal) const;

  /// Reaps children until none is left, which gives true, or until `limit` has passed.
  [[nodiscard]] bool wait(std::chrono::milliseconds limit) const;

  /// Sends SIGKILL until nothing is left, and names any process that survives it.
  void kill() const;

 private:
  [[nodiscard]] std::vector<pid_t> members() const;

  std::vector<pid_t> strangers_;
};

}  // namespace belfry::cli
