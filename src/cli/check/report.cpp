#include "src/cli/check/report.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "src/cli/check/formats.hpp"

namespace belfry::cli {

Report::Report(const CheckRequest& request)
    : request_(&request), suppressions_(request.suppressions) {
  if (!request.sarif.empty()) require_sarif_writable(request.sarif);
}

bool Report::add(const sim::check::Finding& finding, std::uint64_t seed) {
  // This comes before grouping, so that one suppressed member does not hide the others.
  if (!suppressions_.hides(finding)) return reported_.add(finding, seed);
  suppressed_.add(finding, seed);
  return false;
}

void Report::print_news() {
  if (request_->json) return;
  for (std::size_t i = 0; i < size(); ++i) {
    const FindingGroup& group = reported_.all()[i];
    if (i == printed_.size()) {
      fmt::print(stderr, "{}\n", text_of(group, *request_));
      printed_.emplace_back();
    } else if (printed_[i] != group.further.size()) {
      const std::string text = text_of_later_sites(group, printed_[i]);
      if (!text.empty()) fmt::print(stderr, "{}\n", text);
    }
    printed_[i] = group.further.size();
  }
}

void Report::finish(const Coverage& coverage) const {
  const CheckResults results{*request_, reported_.all(), suppressed_.all().size(), coverage};
  if (request_->json) print_json(results);
  if (!request_->sarif.empty()) write_sarif(results, request_->sarif);
  for (const std::string& line : suppressions_.unused()) {
    fmt::print(stderr, "belfry: the suppression '{}' matched nothing\n", line);
  }
  fmt::print(stderr, "{}", summary_of(results));
}

}  // namespace belfry::cli
