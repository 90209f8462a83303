#include "src/cli/check/coverage.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

namespace belfry::cli {

std::string count_of(std::uint64_t count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::vector<std::string> Coverage::dropped_history() const {
  std::vector<std::string> kinds;
  if (dropped_accesses) kinds.emplace_back("accesses");
  if (dropped_updates) kinds.emplace_back("updates");
  return kinds;
}

std::vector<Coverage::Gap> Coverage::gaps(bool has_findings) const {
  std::vector<Gap> all;
  if (cut_short != 0) {
    all.push_back(
        {"cut_short",
         fmt::format("a {}finding cut {} short, and the rest of the program was not checked",
                     has_findings ? "" : "suppressed ", count_of(cut_short, "schedule"))});
  }
  if (!sees_accesses) {
    all.push_back({"instrumented",
                   "the program was not built with `belfry cc --check`, so only its API calls were "
                   "checked, not its loads and stores"});
  } else if (!unchecked_code.empty()) {
    all.push_back(
        {"unchecked_code",
         fmt::format("loads and stores were not checked in code built without --check: {}",
                     fmt::join(unchecked_code, ", "))});
  }
  if (const auto kinds = dropped_history(); !kinds.empty()) {
    all.push_back(
        {"dropped_history", fmt::format("some {} were forgotten at the limit of a word's history",
                                        fmt::join(kinds, " and "))});
  }
  return all;
}

}  // namespace belfry::cli
