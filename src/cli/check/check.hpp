#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "src/cli/run/launcher.hpp"

namespace belfry::cli {

struct CheckRequest {
  static constexpr std::uint64_t default_seeds = 20;
  static constexpr std::uint64_t default_spin_limit = 100'000;

  /// Its seed, if it has one, is the first.
  Job job;
  std::uint64_t seeds = default_seeds;
  /// How many seeds run at once.
  std::uint64_t jobs = 1;
  std::uint64_t spin_limit = default_spin_limit;
  bool json = false;
  /// These two are paths, or empty.
  std::string sarif;
  std::string suppressions;
  /// Those that were typed and that a repeat needs, other than -n and the seed.
  std::vector<std::string> options;
};

/// `belfry check`. Gives 0 if it found nothing, 1 if it did, and 2 if a suppressed finding cut
/// a schedule short. Throws Error if it cannot run.
int check(const CheckRequest& request);

}  // namespace belfry::cli
