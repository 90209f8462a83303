// Like the launcher, `belfry vnic` is two processes, so that either can clean up when the other is
// killed. Each keeps its one child in the same way.
#include "src/cli/vnic.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <functional>

#include "hal/base/descriptor.hpp"
#include "sim/trace/file.hpp"
#include "sim/vnic/sysfs.hpp"
#include "src/bootstrap/ending.hpp"
#include "src/bootstrap/outcome.hpp"
#include "src/bootstrap/protocol.hpp"
#include "src/cli/cc/installation.hpp"
#include "src/cli/preload.hpp"
#include "src/cli/run/process_tree.hpp"
#include "src/cli/run/spawner.hpp"

namespace belfry::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using hal::checked;

constexpr const char* library_name = "libbelfry_vnic.so";

class Folder {
 public:
  Folder() {
    const char* base = std::getenv("TMPDIR");
    // The preloaded library looks for this path in those that realpath() gives.
    path_ = fs::weakly_canonical(fs::absolute(base != nullptr && *base != '\0' ? base : "/tmp")) /
            "belfry-vnic-XXXXXX";
    // The loader splits its list at these, and libibverbs keeps paths in 256 bytes.
    constexpr std::size_t longest = 180;
    if (path_.find_first_of(" :") != std::string::npos || path_.size() > longest) {
      throw Error("TMPDIR is too long or has a space or colon in it; set it to another folder");
    }
    checked(mkdtemp(path_.data()) != nullptr ? 0 : -1, "create a folder in TMPDIR");
  }
  ~Folder() { remove(); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }
  void remove() const {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

 private:
  std::string path_;
};

fs::path find_library() {
  fs::path library = driver::installation().virtual_device;
  if (!fs::exists(library)) {
    throw Error(fmt::format("{} is missing; use a build without sanitizers, which has it",
                            library.string()));
  }
  return library;
}

void prepare_environment(const Folder& folder, const sim::vnic::Options& options) {
  // The library's own path may have a space in it.
  const std::string link = fmt::format("{}/{}", folder.path(), library_name);
  fs::create_symlink(find_library(), link);
  preload(link);
  checked(setenv(sim::vnic::folder_variable, folder.path().c_str(), 1), "set the environment");
  if (!options.trace.empty()) {
    // The command may change its working directory.
    const std::string trace = fs::absolute(options.trace);
    sim::trace::Writer::create(trace)->append({.kind = sim::trace::Kind::fabric});
    checked(setenv("BELFRY_VNIC_TRACE", trace.c_str(), 1), "set the environment");
  }
  if (options.memlock) {
    // The device enforces it. This is for programs that want to tell their user what it is.
    rlimit limit{};
    checked(getrlimit(RLIMIT_MEMLOCK, &limit), "read the memlock limit");
    limit.rlim_cur = limit.rlim_max = std::min<rlim_t>(limit.rlim_max, *options.memlock);
    checked(setrlimit(RLIMIT_MEMLOCK, &limit), "set the memlock limit");
  }
}

/// Runs `body` in a child, passing signals on to it, and then ends whatever it has left running. It
/// stops waiting if `parent` is not 0 and dies. Gives the status as waitpid does.
int keep(const sigset_t& signals, pid_t parent, const std::function<int()>& body) {
  const ProcessTree tree;
  const pid_t child = checked(fork(), "start the command");
  if (child == 0) {
    try {
      _exit(body());
    } catch (const std::exception& error) {
      launch::print_cause(error.what());
      _exit(launch::failure_status);
    }
  }
  int status = SIGKILL;
  for (bool ended = false; !ended && (parent == 0 || getppid() == parent);) {
    siginfo_t info{};
    const int signal = sigwaitinfo(&signals, &info);
    // The terminal signals the whole group itself.
    if (signal > 0 && signal != SIGCHLD && info.si_code != SI_KERNEL) kill(child, signal);
    int found = 0;
    for (pid_t reaped = 0; !ended && (reaped = waitpid(-1, &found, WNOHANG)) > 0;) {
      ended = reaped == child;
      if (ended) status = found;
    }
  }
  tree.send(SIGTERM);
  if (!tree.wait(1s)) tree.kill();
  return status;
}

int exit_status(int status) {
  return WIFSIGNALED(status) ? launch::status_for(WTERMSIG(status)) : WEXITSTATUS(status);
}

}  // namespace

int run_on_virtual_fabric(const std::vector<std::string>& command) {
  const sim::vnic::Options options = sim::vnic::Options::from_environment();
  sigset_t signals;
  sigset_t original_mask;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2})
    sigaddset(&signals, signal);
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &signals, &original_mask);

  const Folder folder;
  sim::vnic::lay_out_folder(folder.path(), options);
  prepare_environment(folder, options);

  const pid_t self = getpid();
  const int status = exit_status(keep(signals, 0, [&] {
    checked(prctl(PR_SET_PDEATHSIG, SIGCHLD), "tie the supervisor to `belfry vnic`");
    const int ended = keep(signals, self, [&] {
      sigprocmask(SIG_SETMASK, &original_mask, nullptr);
      const launch::Outcome outcome = replace_process(command);
      launch::print_cause(outcome.cause);
      return outcome.status;
    });
    folder.remove();
    return exit_status(ended);
  }));
  if (status == launch::status_for(SIGINT)) {
    // A shell ends its loop or script after Ctrl-C only if the command died of the signal.
    folder.remove();
    std::signal(SIGINT, SIG_DFL);
    raise(SIGINT);
    sigprocmask(SIG_SETMASK, &original_mask, nullptr);
  }
  return status;
}

}  // namespace belfry::cli
