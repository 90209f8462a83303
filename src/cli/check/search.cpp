#include "src/cli/check/search.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <utility>

#include "src/cli/cc/installation.hpp"
#include "src/cli/check/checked_run.hpp"

namespace belfry::cli {
namespace {

sim::check::OwnFiles own_files() {
  const driver::Installation& installation = driver::installation();
  sim::check::OwnFiles own{installation.source_name, installation.include_directories};
  own.header_folders.push_back(installation.cpu_include_directory);
  return own;
}

}  // namespace

SeedSearch::SeedSearch(const CheckRequest& request)
    : request_(&request), debug_info_(own_files()) {}

SeedSearch::~SeedSearch() {
  stopping_ = true;
  hal::free_running().notify(changed_);
  workers_.clear();
}

SeedSearch::Attempt& SeedSearch::attempt(std::uint64_t index) {
  const std::scoped_lock lock(mutex_);
  return attempts_[index];
}

SeedResult SeedSearch::next(const std::function<void(std::uint64_t calls)>& waiting) {
  hal::Scheduler& scheduler = hal::free_running();
  while (workers_.size() < std::min(request_->jobs, request_->seeds))
    workers_.push_back(scheduler.spawn("belfry-analysis", {}, [this] { work(); }));
  // A slow seed leaves the other threads something to do.
  allowed_ = given_ + 2 * workers_.size() - 1;
  scheduler.notify(changed_);

  Attempt& awaited = attempt(given_);
  for (std::uint32_t seen = changed_.count; !awaited.done; seen = changed_.count) {
    scheduler.wait(changed_, seen, std::chrono::milliseconds{250});
    waiting(awaited.calls);
  }
  if (awaited.error) std::rethrow_exception(awaited.error);
  SeedResult result = std::move(awaited.result);
  const std::scoped_lock lock(mutex_);
  attempts_.erase(given_++);
  return result;
}

void SeedSearch::work() {
  for (std::uint64_t index = 0; (index = claimed_++) < request_->seeds;) {
    hal::wait_until(changed_, [&] { return stopping_ || index < allowed_; });
    if (stopping_) return;
    Attempt& own = attempt(index);
    try {
      try_seed(request_->job.settings.seed.value_or(1) + index, own);
    } catch (...) {
      own.error = std::current_exception();
    }
    own.done = true;
    hal::free_running().notify(changed_);
  }
}

void SeedSearch::try_seed(std::uint64_t seed, Attempt& attempt) {
  sim::check::Sources sources(debug_info_);
  sim::check::Jobs jobs(sources);
  const sim::check::Channel::Handler take = [&](const auto& event, auto payload) {
    jobs.take(event, payload);
  };
  CheckedRun run(*request_, seed, input_);
  std::optional<int> status;
  while (!(status = run.follow(take))) {
    if (stopping_) return;
    if (jobs.totals().explain_an_end) run.stop();
    attempt.calls = jobs.totals().calls;
  }
  attempt.result = {seed,    jobs.findings(),  jobs.totals(), sources.modules(),
                    *status, run.last_output()};
}

std::uint64_t usable_cores() {
  cpu_set_t allowed;
  std::int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : sysconf(_SC_NPROCESSORS_ONLN);
  // A container sees its own group here. With no quota the file starts with "max".
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0)
    cores = std::min(cores, (quota + period - 1) / period);
  return static_cast<std::uint64_t>(std::max<std::int64_t>(cores, 1));
}

}  // namespace belfry::cli
