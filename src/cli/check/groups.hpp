// Puts the findings that have one cause together, across seeds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sim/check/finding.hpp"

namespace belfry::cli {

struct SeededFinding {
  sim::check::Finding finding;
  std::uint64_t seed;
};

/// One report.
struct FindingGroup {
  SeededFinding first;
  /// Those at other sites, in the order in which they were found. Each has only the causes that no
  /// earlier finding had.
  std::vector<SeededFinding> further;

  /// The line that the report is about. Null if it has no site.
  [[nodiscard]] const sim::check::Location* headline() const;
};

class FindingGroups {
 public:
  /// Gives whether it starts a group.
  bool add(sim::check::Finding finding, std::uint64_t seed);
  [[nodiscard]] const std::vector<FindingGroup>& all() const { return groups_; }

 private:
  using Key = std::set<std::string>;

  [[nodiscard]] std::optional<std::size_t> group_of(const std::vector<Key>& keys) const;

  std::vector<FindingGroup> groups_;
  std::map<Key, std::size_t> by_key_;
  /// Each group's number, with the stacks of each of its members.
  std::set<std::pair<std::size_t, Key>> members_;
};

}  // namespace belfry::cli
