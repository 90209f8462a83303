// Tries seeds side by side. Each has a job of its own, and a thread that judges its events.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "hal/base/scheduler.hpp"
#include "sim/check/jobs.hpp"
#include "src/cli/check/check.hpp"
#include "src/cli/check/repeated_input.hpp"

namespace belfry::cli {

struct SeedResult {
  std::uint64_t seed = 0;
  std::vector<sim::check::Finding> findings;
  sim::check::Jobs::Totals totals;
  /// The executables and libraries that reported.
  std::set<std::string> modules;
  int status = 0;
  std::string last_output;
};

class SeedSearch {
 public:
  explicit SeedSearch(const CheckRequest& request);
  /// Ends the jobs that still run, and waits for their processes.
  ~SeedSearch();
  SeedSearch(const SeedSearch&) = delete;
  SeedSearch& operator=(const SeedSearch&) = delete;

  /// Gives the results in the order of their seeds, or throws what that seed's thread threw.
  /// `waiting` is told now and then how many calls the awaited job has made.
  SeedResult next(const std::function<void(std::uint64_t calls)>& waiting);

 private:
  struct Attempt {
    std::atomic<std::uint64_t> calls{0};
    /// Its thread sets this after the two below.
    std::atomic<bool> done{false};
    SeedResult result;
    std::exception_ptr error;
  };

  void work();
  Attempt& attempt(std::uint64_t index);
  void try_seed(std::uint64_t seed, Attempt& attempt);

  const CheckRequest* request_;
  sim::check::DebugInfo debug_info_;
  RepeatedInput input_;
  // Seeds are counted from the first.
  std::uint64_t given_ = 0;
  std::atomic<std::uint64_t> claimed_{0};
  /// Those below it may start. So a search that ends early has not run far ahead.
  std::atomic<std::uint64_t> allowed_{0};
  std::atomic<bool> stopping_{false};
  hal::Event changed_;
  std::mutex mutex_;
  std::map<std::uint64_t, Attempt> attempts_;
  std::vector<std::unique_ptr<hal::TaskHandle>> workers_;
};

/// The cores that this process may use, by its affinity and its control group's quota.
std::uint64_t usable_cores();

}  // namespace belfry::cli
