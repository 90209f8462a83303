// The launcher is two processes, so that it can clean up after its own death. The one that the user
// started only passes on signals and the status. Its child, the supervisor, starts the PEs and
// serves them. If either is killed, the other kills whatever is left.
#include "src/cli/run/launcher.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <map>
#include <optional>

#include "hal/base/text.hpp"
#include "src/bootstrap/ending.hpp"
#include "src/bootstrap/hub.hpp"
#include "src/bootstrap/protocol.hpp"
#include "src/cli/run/process_tree.hpp"
#include "src/cli/run/spawner.hpp"
#include "src/settings/launcher_variables.hpp"
#include "src/testing/lane_board.hpp"

namespace belfry::cli {
namespace {

using namespace std::chrono_literals;
using hal::checked;

/// For the other PEs to finish what they were saying, such as a usage message from PE 0.
constexpr auto parting_time = 250ms;
/// Between the signal that asks a process to end and SIGKILL.
constexpr auto cleanup_time = 1s;

struct Signals {
  /// Blocked, and read when convenient.
  sigset_t handled;
  sigset_t original_mask;
};

Signals take_signals() {
  Signals signals{};
  sigemptyset(&signals.handled);
  for (const int signal : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM}) sigaddset(&signals.handled, signal);
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  const bool under_nohup = hangup.sa_handler == SIG_IGN;
  if (!under_nohup) sigaddset(&signals.handled, SIGHUP);
  // If SIGCHLD stayed ignored, the kernel would discard the PEs' statuses.
  std::signal(SIGCHLD, SIG_DFL);

  // A closed standard error must not stop the clean-up.
  sigset_t blocked = signals.handled;
  sigaddset(&blocked, SIGPIPE);
  sigprocmask(SIG_BLOCK, &blocked, &signals.original_mask);
  return signals;
}

std::optional<LaneBoard> board_for(const Job& job) {
  unsetenv(launch::lanes_variable);
  // `belfry check` has its own account of a hang.
  const bool wanted = (job.settings.timeout != 0ms || job.settings.seed) &&
                      std::getenv(launch::checker_variable) == nullptr;
  return wanted ? std::optional(LaneBoard::offer(job.pes)) : std::nullopt;
}

class Supervisor {
 public:
  Supervisor(const Job& job, const Signals& signals, pid_t parent)
      : job_(job),
        parent_(parent),
        board_(board_for(job)),
        spawner_(job.command, job.pes, job.settings.seed, signals.original_mask),
        signals_(checked(signalfd(-1, &signals.handled, SFD_CLOEXEC | SFD_NONBLOCK),
                         "watch for signals")),
        hub_(job.pes, signals_.get()) {}

  int run() {
    launch::Outcome outcome;
    try {
      outcome = supervise();
    } catch (const std::exception& error) {
      outcome = {launch::failure_status, error.what()};
    }
    if (orphaned()) {
      tree_.kill();
    } else {
      wind_up(outcome);
    }
    return outcome.status;
  }

 private:
  [[nodiscard]] bool orphaned() const { return getppid() != parent_; }

  launch::Outcome supervise() {
    const auto timeout = job_.settings.timeout;
    const auto started_at = hal::scheduler().now();
    for (int started = 0; !orphaned();) {
      // PEs are served between starts, so a large job can fail or be stopped early.
      if (started < job_.pes) {
        start(started++);
      }
      const auto left =
          timeout == 0ms ? hal::Scheduler::forever : started_at + timeout - hal::scheduler().now();
      if (hub_.serve(started < job_.pes ? 0s : left)) {
        read_signals();
        reap();
      }
      if (stop_signal_ != 0) {
        return {launch::status_for(stop_signal_),
                fmt::format("the job was stopped by {}", launch::describe_signal(stop_signal_))};
      }
      if (hub_.outcome()) return *hub_.outcome();
      if (left <= 0s) {
        timed_out_ = true;
        return {launch::timeout_status,
                fmt::format("timed out after {}: {}", text::show_duration(timeout),
                            hub_.describe_running())};
      }
    }
    return {launch::failure_status, ""};
  }

  void start(int rank) {
    const pid_t process = spawner_.start(rank, hub_.connect(rank));
    hub_.started(rank, process);
    ranks_.emplace(process, rank);
  }

  void read_signals() {
    signalfd_siginfo signal{};
    while (read(signals_.get(), &signal, sizeof signal) > 0) {
      if (signal.ssi_signo == SIGCHLD || stop_signal_ != 0) continue;
      stop_signal_ = static_cast<int>(signal.ssi_signo);
      from_terminal_ = signal.ssi_code == SI_KERNEL;
    }
  }

  void reap() {
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (const auto pe = ranks_.extract(child)) hub_.exited(pe.mapped(), status);
    }
  }

  // The cause is printed after the end, where it is seen and where a full pipe cannot delay the
  // clean-up.
  void wind_up(const launch::Outcome& outcome) {
    if (timed_out_ && board_) board_->ask();
    bool gone = false;
    if (stop_signal_ == 0 && !timed_out_) {
      hub_.hang_up();
      gone = tree_.wait(parting_time);
    }
    // The terminal has signalled the PEs itself, and many take a second Ctrl-C as "skip clean-up".
    if (!gone && !from_terminal_) tree_.send(stop_signal_ != 0 ? stop_signal_ : SIGTERM);
    if (!gone && !tree_.wait(cleanup_time)) tree_.kill();
    launch::print_cause(outcome.cause);
    if (board_) board_->print();
  }

  const Job& job_;
  pid_t parent_;
  std::optional<LaneBoard> board_;
  ProcessTree tree_;
  Spawner spawner_;
  hal::Descriptor signals_;
  launch::Hub hub_;
  std::map<pid_t, int> ranks_;
  int stop_signal_ = 0;
  bool from_terminal_ = false;
  bool timed_out_ = false;
};

[[noreturn]] void become_supervisor(const Job& job, const Signals& signals, pid_t parent) {
  constexpr int refused_status = 2;
  try {
    // Any handled signal would do: it only has to wake the supervisor, which then sees its parent.
    checked(prctl(PR_SET_PDEATHSIG, SIGCHLD), "tie the supervisor to the launcher");
    _exit(Supervisor(job, signals, parent).run());
  } catch (const std::exception& error) {
    launch::print_cause(error.what());
    _exit(refused_status);
  }
}

// A shell ends its loop or script after Ctrl-C only if the command died of the signal.
void die_of_interrupt(const Signals& signals) {
  std::signal(SIGINT, SIG_DFL);
  raise(SIGINT);
  sigprocmask(SIG_SETMASK, &signals.original_mask, nullptr);
}

}  // namespace

void open_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) checked(open("/dev/null", O_RDWR), "open /dev/null");
  }
}

int launch_job(const Job& job) {
  open_standard_streams();
  const Signals signals = take_signals();
  const ProcessTree tree;
  const pid_t self = getpid();
  const pid_t supervisor = checked(fork(), "start the job");
  if (supervisor == 0) become_supervisor(job, signals, self);

  bool interrupted = false;
  int status = 0;
  while (waitpid(supervisor, &status, WNOHANG) == 0) {
    const int signal = sigwaitinfo(&signals.handled, nullptr);
    if (signal > 0 && signal != SIGCHLD) kill(supervisor, signal);
    interrupted |= signal == SIGINT;
  }
  if (WIFSIGNALED(status)) {
    tree.kill();
    launch::print_cause(fmt::format("the job's supervisor was killed by {}",
                                    launch::describe_signal(WTERMSIG(status))));
    return launch::status_for(WTERMSIG(status));
  }
  if (interrupted) die_of_interrupt(signals);
  return WEXITSTATUS(status);
}

}  // namespace belfry::cli
