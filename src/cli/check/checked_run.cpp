#include "src/cli/check/checked_run.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>
#include <vector>

#include "hal/base/process.hpp"
#include "hal/base/symbols.hpp"
#include "src/bootstrap/ending.hpp"
#include "src/settings/launcher_variables.hpp"
#include "src/testing/shared_variable.hpp"

namespace belfry::cli {

using hal::checked;

CheckedRun::CheckedRun(const CheckRequest& request, std::uint64_t seed, RepeatedInput& input)
    : input_(input),
      memory_(hal::Mapping::create(sizeof(sim::check::Channel), /*shared=*/true)),
      output_(checked(memfd_create("belfry-output", MFD_CLOEXEC), "keep the job's output")) {
  channel().spin_limit = request.spin_limit;
  const hal::SharedName name = memory_.name();
  launcher_ = checked(fork(), "start the job");
  if (launcher_ == 0) become_launcher(request.job, seed, name);
}

CheckedRun::~CheckedRun() {
  if (launcher_ == 0) return;
  stop();
  waitpid(launcher_, nullptr, 0);
}

void CheckedRun::stop() {
  if (launcher_ != 0 && !std::exchange(stopped_, true)) kill(launcher_, SIGTERM);
}

std::optional<int> CheckedRun::follow(const sim::check::Channel::Handler& take) {
  input_.pass_on();
  if (channel().receive(take)) return std::nullopt;
  int status = 0;
  if (waitpid(launcher_, &status, WNOHANG) == 0) {
    launch::sleep_for(std::chrono::milliseconds{1});
    return std::nullopt;
  }
  launcher_ = 0;
  while (channel().receive(take)) {
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

std::string CheckedRun::last_output() const {
  constexpr off_t most = 2000;
  const off_t size = lseek(output_.get(), 0, SEEK_END);
  std::string text(std::min(size, most), '\0');
  checked(pread(output_.get(), text.data(), text.size(), size - static_cast<off_t>(text.size())),
          "read the job's output");
  if (size > most) text.erase(0, text.find('\n') + 1);
  while (text.ends_with('\n')) text.pop_back();
  return text;
}

// It becomes `belfry run`, and so keeps neither the memory nor the pipes of the other seeds. The
// settings are in the environment already.
void CheckedRun::become_launcher(const Job& job, std::uint64_t seed,
                                 hal::SharedName channel) const {
  try {
    const char* action = "prepare the job";
    std::signal(SIGTERM, SIG_DFL);
    checked(prctl(PR_SET_PDEATHSIG, SIGTERM), action);
    if (getppid() != channel.process) _exit(2);
    checked(fcntl(output_.get(), F_SETFL, O_APPEND), action);
    checked(dup2(output_.get(), STDOUT_FILENO), action);
    checked(dup2(output_.get(), STDERR_FILENO), action);
    checked(dup2(input_.descriptor(), STDIN_FILENO), action);
    offer_shared(launch::checker_variable, channel);
    setenv("BELFRY_SEED", std::to_string(seed).c_str(), 1);
    std::vector<std::string> words{"belfry", "run", "-n", std::to_string(job.pes), "--"};
    words.insert(words.end(), job.command.begin(), job.command.end());
    checked(execv(hal::executable_path().c_str(), hal::exec_vector(words).data()), action);
  } catch (const std::exception& error) {
    launch::print_cause(error.what());
  }
  _exit(2);
}

}  // namespace belfry::cli
