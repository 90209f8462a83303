#include "src/cli/run/process_tree.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <map>
#include <memory>
#include <optional>

#include "hal/base/descriptor.hpp"
#include "hal/base/scheduler.hpp"
#include "hal/base/text.hpp"
#include "src/bootstrap/ending.hpp"

namespace belfry::cli {
namespace {

using namespace std::chrono_literals;

bool has_children() {
  siginfo_t unused{};
  return waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) == 0;
}

// The file reads "PID (NAME) STATE PARENT ...", and NAME may hold any character.
std::optional<pid_t> parent_of(pid_t process) {
  const hal::Descriptor file(
      open(fmt::format("/proc/{}/stat", process).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 256> buffer{};
  if (!file || read(file.get(), buffer.data(), buffer.size() - 1) <= 0) return std::nullopt;
  const std::string_view line = buffer.data();
  const std::size_t name_end = line.rfind(')');
  const std::size_t start = name_end + std::string_view(") S ").size();
  if (name_end == std::string_view::npos || start >= line.size()) return std::nullopt;
  pid_t parent = 0;
  std::from_chars(line.data() + start, line.data() + line.size(), parent);
  return parent;
}

std::multimap<pid_t, pid_t> children_by_parent() {
  std::multimap<pid_t, pid_t> children;
  const auto close_directory = [](DIR* directory) { closedir(directory); };
  const std::unique_ptr<DIR, decltype(close_directory)> proc(opendir("/proc"));
  if (!proc) return children;
  while (const dirent* entry = readdir(proc.get())) {
    const auto process = static_cast<pid_t>(text::parse_count(entry->d_name).value_or(0));
    if (process == 0) continue;
    if (const auto parent = parent_of(process)) children.emplace(*parent, process);
  }
  return children;
}

}  // namespace

ProcessTree::ProcessTree() {
  hal::checked(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt the processes of the job");
  strangers_ = members();
}

void ProcessTree::send(int signal) const {
  for (const pid_t process : members()) ::kill(process, signal);
}

bool ProcessTree::wait(std::chrono::milliseconds limit) const {
  const auto deadline = hal::scheduler().now() + limit;
  sigset_t child_ended;
  sigemptyset(&child_ended);
  sigaddset(&child_ended, SIGCHLD);
  for (;;) {
    pid_t reaped = 0;
    do {
      reaped = waitpid(-1, nullptr, WNOHANG);
    } while (reaped > 0);
    if (reaped < 0 || (!strangers_.empty() && members().empty())) return true;
    const auto left = deadline - hal::scheduler().now();
    if (left <= 0s) return false;
    const timespec timeout{left / 1s, (left % 1s).count()};
    sigtimedwait(&child_ended, nullptr, &timeout);
  }
}

// One round may miss a process that was being forked. The rounds add up to the seconds that a
// process can take to release pinned memory.
void ProcessTree::kill() const {
  constexpr int rounds = 100;
  for (int round = 0; round < rounds; ++round) {
    send(SIGKILL);
    if (wait(100ms)) return;
  }
  for (const pid_t process : members()) {
    launch::print_cause(fmt::format("process {} of the job could not be killed", process));
  }
}

// Parents come before their children, so a wrapper is gone before it can report its child's death.
std::vector<pid_t> ProcessTree::members() const {
  if (!has_children()) return {};
  auto children = children_by_parent();
  std::vector<pid_t> tree{getpid()};
  for (std::size_t next = 0; next < tree.size(); ++next) {
    while (const auto child = children.extract(tree[next])) {
      if (std::ranges::count(strangers_, child.mapped()) == 0) tree.push_back(child.mapped());
    }
  }
  tree.erase(tree.begin());
  return tree;
}

}  // namespace belfry::cli
