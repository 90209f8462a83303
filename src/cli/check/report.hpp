// The findings of a whole search, for people and as JSON.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "sim/check/finding.hpp"
#include "src/cli/check/check.hpp"
#include "src/cli/check/suppressions.hpp"

namespace belfry::cli {

/// How much a search has checked.
struct Coverage {
  std::uint64_t schedules = 0;
  /// Those that a finding ended early.
  std::uint64_t cut_short = 0;
  /// Every process had some code that was built with --check.
  bool sees_accesses = true;
  std::set<std::string> unchecked_code;
  bool dropped_accesses = false;
  bool dropped_updates = false;
};

class Report {
 public:
  explicit Report(const CheckRequest& request)
      : request_(&request), suppressions_(request.suppressions) {}

  /// Prints it, unless its sites have been reported or are suppressed. Gives whether it did.
  bool add(const sim::check::Finding& finding, std::uint64_t seed);
  void finish(const Coverage& coverage) const;
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

 private:
  struct Entry {
    sim::check::Finding finding;
    std::uint64_t seed;
  };

  [[nodiscard]] std::vector<std::string> repeating(std::uint64_t seed) const;
  void print_json(const Coverage& coverage) const;

  const CheckRequest* request_;
  Suppressions suppressions_;
  std::set<std::set<std::string>> reported_;
  std::vector<Entry> entries_;
  std::set<std::set<std::string>> suppressed_;
};

}  // namespace belfry::cli
