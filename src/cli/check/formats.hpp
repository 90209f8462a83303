// The forms that the results of a search take: text.cpp, json.cpp and sarif.cpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "src/cli/check/check.hpp"
#include "src/cli/check/coverage.hpp"
#include "src/cli/check/groups.hpp"

namespace belfry::cli {

struct CheckResults {
  const CheckRequest& request;
  const std::vector<FindingGroup>& reports;
  std::size_t suppressed;
  const Coverage& coverage;
};

/// The command that tries only `seed`.
std::vector<std::string> repeat_words(const CheckRequest& request, std::uint64_t seed);
/// The same for a shell.
std::string repeat_line(const CheckRequest& request, std::uint64_t seed);
/// Who does what, and through which call.
std::string sentence_of(const sim::check::Finding::Part& part);

std::string text_of(const FindingGroup& report, const CheckRequest& request);
/// For a report that was printed when it had only `printed` further findings.
std::string text_of_later_sites(const FindingGroup& report, std::size_t printed);
std::string summary_of(const CheckResults& results);

// These throw Error if they cannot write.
void print_json(const CheckResults& results);
void require_sarif_writable(const std::string& path);
void write_sarif(const CheckResults& results, const std::string& path);

}  // namespace belfry::cli
