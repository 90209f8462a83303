#include <fmt/core.h>

#include <exception>
#include <memory>
#include <ostream>

#include <belfry/hal/base/error.hpp>
#include <belfry/hal/base/task.hpp>
#include <belfry/testing.hpp>

#include "hal/base/spares.hpp"
#include "src/testing/checking.hpp"

namespace belfry {
namespace {

/// While one lives, the jobs that this task starts hand their memory on to each other.
class Recycling {
 public:
  Recycling() : before_(hal::current_task().spares) {
    // The checker takes an address that is used again for the same object.
    if (!is_being_checked()) hal::current_task().spares = spares_.get();
  }
  ~Recycling() { hal::current_task().spares = before_; }
  Recycling(const Recycling&) = delete;
  Recycling& operator=(const Recycling&) = delete;

 private:
  std::shared_ptr<hal::Spares> spares_ = std::make_shared<hal::Spares>();
  hal::Spares* before_;
};

}  // namespace

std::ostream& operator<<(std::ostream& out, const SeedSearch& search) {
  if (search) return out << fmt::format("all {} seeds passed", search.seeds_run);
  return out << fmt::format("seed {0} failed: {1} (BELFRY_SEED={0} runs it alone)",
                            *search.failing_seed, search.cause);
}

SeedSearch detail::search_seeds(std::uint64_t seeds, Settings settings,
                                const std::function<void(const Settings&)>& run) {
  if (seeds == 0) throw Error("a search of 0 seeds would test nothing; give 1 or more");
  const Settings environment = Settings::from_environment();
  // The checker sets the variable too, but must not change what the program does.
  if (environment.seed && !is_being_checked()) {
    seeds = 1;
    settings.seed = environment.seed;
    settings.wire = settings.wire || environment.wire;
    if (!environment.trace.empty()) settings.trace = environment.trace;
  }
  const Recycling recycling;
  SeedSearch search;
  for (std::uint64_t seed = settings.seed.value_or(1); search && search.seeds_run < seeds; ++seed) {
    settings.seed = seed;
    ++search.seeds_run;
    try {
      run(settings);
    } catch (const std::exception& error) {
      search = {search.seeds_run, seed, error.what()};
    } catch (...) {
      search = {search.seeds_run, seed, "a PE threw an exception, perhaps for a failed assertion"};
    }
  }
  return search;
}

void detail::reject_result(int pe) { throw Error(fmt::format("PE {} returned false", pe)); }

}  // namespace belfry
