// Runs the job once for each seed, in a child, while this process judges what its PEs report.
#include "src/cli/check/check.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <utility>

#include <belfry/hal/base/error.hpp>

#include "hal/base/descriptor.hpp"
#include "hal/base/scheduler.hpp"
#include "sim/check/channel.hpp"
#include "sim/check/jobs.hpp"
#include "sim/mpi/session.hpp"
#include "src/bootstrap/ending.hpp"
#include "src/cli/cc/installation.hpp"
#include "src/cli/check/repeated_input.hpp"
#include "src/cli/check/report.hpp"
#include "src/cli/check/unchecked_code.hpp"
#include "src/settings/launcher_variables.hpp"
#include "src/testing/checking.hpp"
#include "src/testing/shared_variable.hpp"

namespace belfry::cli {
namespace {

using namespace std::chrono_literals;
using hal::checked;
using sim::check::Channel;
using sim::check::Finding;
using sim::check::Jobs;

sim::check::OwnFiles own_files() {
  const driver::Installation& installation = driver::installation();
  sim::check::OwnFiles own{installation.source_name, installation.include_directories};
  own.header_folders.push_back(installation.cpu_include_directory);
  return own;
}

/// One seed's job. What it prints is kept, and shown only if it fails.
class Run {
 public:
  Run(const CheckRequest& request, std::uint64_t seed, RepeatedInput& input)
      : input_(&input),
        memory_(hal::Mapping::create(sizeof(Channel), /*shared=*/true)),
        output_(checked(memfd_create("belfry-output", MFD_CLOEXEC), "keep the job's output")) {
    channel().spin_limit = request.spin_limit;
    offer_shared(launch::checker_variable, memory_);
    input.begin_run();
    std::fflush(nullptr);
    launcher_ = checked(fork(), "start the job");
    if (launcher_ == 0) become_launcher(request.job, seed);
  }

  ~Run() {
    if (launcher_ == 0) return;
    kill(launcher_, SIGTERM);
    waitpid(launcher_, nullptr, 0);
  }

  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  /// Gives the job's status. `tick` is called now and then.
  int follow(Jobs& jobs, const std::function<void()>& tick) {
    const auto take = [&](const auto& event, auto payload) { jobs.take(event, payload); };
    int status = 0;
    bool stopped = false;
    while (waitpid(launcher_, &status, WNOHANG) == 0) {
      input_->pass_on();
      if (!channel().receive(take)) launch::sleep_for(1ms);
      if (jobs.totals().explain_an_end && !std::exchange(stopped, true)) kill(launcher_, SIGTERM);
      tick();
    }
    launcher_ = 0;
    channel().receive(take);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }

  [[nodiscard]] std::string last_output() const {
    constexpr off_t most = 2000;
    const off_t size = lseek(output_.get(), 0, SEEK_END);
    std::string text(std::min(size, most), '\0');
    checked(pread(output_.get(), text.data(), text.size(), size - static_cast<off_t>(text.size())),
            "read the job's output");
    if (size > most) text.erase(0, text.find('\n') + 1);
    while (text.ends_with('\n')) text.pop_back();
    return text;
  }

 private:
  [[nodiscard]] Channel& channel() const { return *reinterpret_cast<Channel*>(memory_.data()); }

  [[noreturn]] void become_launcher(Job job, std::uint64_t seed) const {
    try {
      const char* action = "prepare the job";
      checked(prctl(PR_SET_PDEATHSIG, SIGTERM), action);
      checked(fcntl(output_.get(), F_SETFL, O_APPEND), action);
      checked(dup2(output_.get(), STDOUT_FILENO), action);
      checked(dup2(output_.get(), STDERR_FILENO), action);
      input_->adopt();
      setenv("BELFRY_SEED", std::to_string(seed).c_str(), 1);
      job.settings.seed = seed;
      _exit(launch_job(job));
    } catch (const std::exception& error) {
      launch::print_cause(error.what());
      _exit(2);
    }
  }

  RepeatedInput* input_;
  hal::Mapping memory_;
  hal::Descriptor output_;
  pid_t launcher_ = 0;
};

/// Belfry's own last line, if it printed one.
std::string cause_in(const std::string& output) {
  constexpr std::string_view prefix = "belfry: ";
  const std::size_t start = output.rfind(prefix);
  return start == std::string::npos
             ? output
             : output.substr(start + prefix.size(),
                             output.find('\n', start) - start - prefix.size());
}

}  // namespace

int check(const CheckRequest& request) {
  std::signal(SIGCHLD, SIG_DFL);  // While it is ignored, a job's status is lost.
  if (request.json) checked(fcntl(STDOUT_FILENO, F_GETFD), "write the results");
  open_standard_streams();
  Report report(request);
  sim::check::Sources sources(own_files());
  const std::uint64_t first = request.job.settings.seed.value_or(1);
  const auto interval = 5s;
  auto next_progress = hal::scheduler().now() + interval;
  RepeatedInput input;
  Coverage coverage;
  std::uint64_t& done = coverage.schedules;
  for (bool hangs = false; done < request.seeds && !hangs; ++done) {
    const std::uint64_t seed = first + done;
    Jobs jobs(sources);
    Run run(request, seed, input);
    const int status = run.follow(jobs, [&] {
      if (hal::scheduler().now() < next_progress) return;
      next_progress = hal::scheduler().now() + interval;
      fmt::print(stderr, "belfry: schedule {} of {}, after {} calls; findings so far: {}\n",
                 done + 1, request.seeds, jobs.totals().calls, report.size());
    });
    const std::string output = run.last_output();
    if (output.find(uncheckable_gpu) != std::string::npos)
      throw Error(std::string(uncheckable_gpu));
    if (output.find(sim::mpi::unmodelled_call) != std::string::npos) throw Error(cause_in(output));
    if (jobs.totals().pes == 0) {
      throw Error(
          status != 0
              ? cause_in(output)
              : fmt::format("'{}' does not use Belfry's PEs; build it with `belfry cc --check`",
                            request.job.command.front()));
    }
    coverage.sees_accesses &= jobs.totals().instrumented == jobs.totals().pes;
    coverage.dropped_accesses |= jobs.totals().dropped_accesses;
    coverage.dropped_updates |= jobs.totals().dropped_updates;
    if (jobs.totals().explain_an_end || status != 0) ++coverage.cut_short;
    for (const Finding& finding : jobs.findings()) {
      // Each further seed would spin for as long.
      if (report.add(finding, seed) && finding.kind == Finding::Class::probable_hang) hangs = true;
    }
    if (status != 0 && !jobs.totals().explain_an_end) {
      const Finding failure{Finding::Class::failure, fmt::format("the job ended with status {}: {}",
                                                                 status, cause_in(output))};
      if (report.add(failure, seed))
        fmt::print(stderr, "belfry: the end of that job's output:\n{}\n\n", output);
    }
  }
  coverage.unchecked_code = unchecked_code(sources.modules());
  report.finish(coverage);
  if (report.size() != 0) return 1;
  return coverage.cut_short == 0 ? 0 : 2;
}

}  // namespace belfry::cli
