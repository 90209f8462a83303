// The findings of a whole search. People get them as they come, and programs at the end.
#pragma once

#include <cstdint>
#include <vector>

#include "src/cli/check/check.hpp"
#include "src/cli/check/coverage.hpp"
#include "src/cli/check/groups.hpp"
#include "src/cli/check/suppressions.hpp"

namespace belfry::cli {

class Report {
 public:
  /// Throws Error if the suppressions cannot be read, or the SARIF file would be refused.
  explicit Report(const CheckRequest& request);

  /// Gives whether it makes a new report, being neither suppressed nor part of an earlier one.
  bool add(const sim::check::Finding& finding, std::uint64_t seed);
  /// Prints what has been added since the last call.
  void print_news();
  void finish(const Coverage& coverage) const;
  [[nodiscard]] std::size_t size() const { return reported_.all().size(); }

 private:
  const CheckRequest* request_;
  Suppressions suppressions_;
  FindingGroups reported_;
  FindingGroups suppressed_;
  /// For each report that has been printed, how many further findings it had by then.
  std::vector<std::size_t> printed_;
};

}  // namespace belfry::cli
