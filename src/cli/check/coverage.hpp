// How much a search has checked.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace belfry::cli {

struct Coverage {
  /// Something that was not checked. `field` is its name in the JSON.
  struct Gap {
    const char* field;
    std::string text;
  };

  std::uint64_t schedules = 0;
  /// Those that a finding ended early.
  std::uint64_t cut_short = 0;
  /// Every process had some code that was built with --check.
  bool sees_accesses = true;
  std::set<std::string> unchecked_code;
  bool dropped_accesses = false;
  bool dropped_updates = false;

  [[nodiscard]] std::vector<std::string> dropped_history() const;
  [[nodiscard]] std::vector<Gap> gaps(bool has_findings) const;
};

std::string count_of(std::uint64_t count, const char* noun);

}  // namespace belfry::cli
