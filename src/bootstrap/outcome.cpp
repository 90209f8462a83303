#include "src/bootstrap/outcome.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstring>

namespace belfry::launch {

std::string describe_signal(int signal) {
  const char* name = sigabbrev_np(signal);
  if (name == nullptr) return fmt::format("signal {}", signal);
  return fmt::format("SIG{} ({})", name, sigdescr_np(signal));
}

std::string describe_pes(std::span<const int> ranks) {
  std::string text = ranks.size() == 1 ? "PE " : "PEs ";
  for (std::size_t first = 0; first < ranks.size();) {
    std::size_t last = first;
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ", ", ranks[first]);
    if (last != first) text += fmt::format("-{}", ranks[last]);
    first = last + 1;
  }
  return text;
}

std::string exited_unfinalized(int rank) {
  return fmt::format("PE {} exited or was killed before it finalized", rank);
}

Outcome failed_exit(int rank, int wait_status) {
  if (WIFSIGNALED(wait_status)) {
    const int signal = WTERMSIG(wait_status);
    return {status_for(signal),
            fmt::format("PE {} was killed by {}", rank, describe_signal(signal))};
  }
  const int status = WEXITSTATUS(wait_status);
  std::string cause = fmt::format("PE {} exited with status {}", rank, status);
  if (const int signal = status - status_for(0); signal > 0 && signal <= SIGSYS) {
    cause += fmt::format(", which is how a shell reports {}", describe_signal(signal));
  }
  return {status, cause};
}

}  // namespace belfry::launch
