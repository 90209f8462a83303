// Reports for people, in the form of a compiler's diagnostics.
#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <span>

#include "src/cli/check/formats.hpp"

namespace belfry::cli {
namespace {

using sim::check::Finding;
using sim::check::Location;

/// So that a shell gives the word back as it is.
std::string shell_word(const std::string& word) {
  const auto is_safe = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-+=.,:/@%").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_safe)) return word;
  std::string text = "'";
  for (const char c : word) text += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return text + "'";
}

/// A line for each call that leads to the site.
std::string calls_to(const Location& location, std::string_view indent) {
  std::string text;
  for (std::size_t i = 1; i < location.stack.size(); ++i) {
    const std::string& function = location.stack[i - 1].function;
    text += fmt::format("{}in {}, called from {}\n", indent,
                        function.empty() ? "(unknown)" : function, location.stack[i].text());
  }
  return text;
}

/// A site and its callers, on one line.
std::string brief(const Location& location) {
  std::string text = location.text();
  for (std::size_t i = 1; i < location.stack.size(); ++i)
    text += " from " + location.stack[i].text();
  return text;
}

/// The sites that `further` have and the report's first finding has not.
std::string further_sites(const FindingGroup& report, std::size_t from) {
  constexpr std::size_t most = 5;
  std::vector<std::string> sites;
  const auto add = [&](const SeededFinding& member) {
    for (const Finding::Part& part : member.finding.parts) {
      std::string site = brief(part.location);
      if (std::ranges::find(sites, site) == sites.end()) sites.push_back(std::move(site));
    }
  };
  add(report.first);
  std::ranges::for_each(std::span(report.further).first(from), add);
  const std::size_t known = sites.size();
  std::ranges::for_each(std::span(report.further).subspan(from), add);
  const std::size_t shown = std::min(sites.size(), known + most);
  std::string text;
  for (const SeededFinding& further : std::span(report.further).subspan(from)) {
    for (const Location& cause : further.finding.cause)
      text += fmt::format("  cause: {}\n", brief(cause));
  }
  for (std::size_t i = known; i < shown; ++i) text += fmt::format("  also at: {}\n", sites[i]);
  if (shown != sites.size())
    text += fmt::format("  also at: {} more, which --json lists\n", sites.size() - shown);
  return text;
}

std::string headline_of(const FindingGroup& report) {
  const Location* location = report.headline();
  return location != nullptr ? location->text() : "belfry";
}

}  // namespace

std::vector<std::string> repeat_words(const CheckRequest& request, std::uint64_t seed) {
  std::vector<std::string> words{
      "belfry", "check", "-n", std::to_string(request.job.pes), "--seed", std::to_string(seed)};
  words.insert(words.end(), request.options.begin(), request.options.end());
  if (request.job.command.front().starts_with('-')) words.emplace_back("--");
  words.insert(words.end(), request.job.command.begin(), request.job.command.end());
  return words;
}

std::string repeat_line(const CheckRequest& request, std::uint64_t seed) {
  std::vector<std::string> words = repeat_words(request, seed);
  for (std::string& word : words) word = shell_word(word);
  return fmt::format("{}", fmt::join(words, " "));
}

std::string sentence_of(const Finding::Part& part) {
  const std::string& callee = part.location.callee;
  return fmt::format("{} {}{}", part.who.text(), part.what,
                     callee.empty() ? "" : " (" + callee + ")");
}

std::string text_of(const FindingGroup& report, const CheckRequest& request) {
  const Finding& finding = report.first.finding;
  std::string text = fmt::format("{}: error: {} [{}]\n", headline_of(report), finding.summary,
                                 finding.class_name());
  for (const Finding::Part& part : finding.parts) {
    text += fmt::format("{}: note: {}\n{}", part.location.text(), sentence_of(part),
                        calls_to(part.location, "    "));
  }
  if (!finding.memory.empty()) text += fmt::format("  memory: {}\n", finding.memory);
  if (!finding.chain.empty()) text += "  order:\n";
  for (const auto& [part, breaks] : finding.chain) {
    text += fmt::format("    {}: {}{}\n{}", part.location.text(), sentence_of(part),
                        breaks ? "  <-- the order breaks here" : "",
                        calls_to(part.location, "        "));
  }
  for (const Location& cause : finding.cause) text += fmt::format("  cause: {}\n", brief(cause));
  text += further_sites(report, 0);
  if (!finding.remedy.empty()) text += fmt::format("  remedy: {}\n", finding.remedy);
  return text + fmt::format("  repeat: {}\n", repeat_line(request, report.first.seed));
}

std::string text_of_later_sites(const FindingGroup& report, std::size_t printed) {
  const std::string sites = further_sites(report, printed);
  if (sites.empty()) return {};
  return fmt::format("{}: note: seed {} shows more sites of this {} finding\n{}",
                     headline_of(report), report.further.back().seed,
                     report.first.finding.class_name(), sites);
}

std::string summary_of(const CheckResults& results) {
  const bool clean = results.reports.empty();
  std::string text = fmt::format(
      "belfry: {} in {}", clean ? "no findings" : count_of(results.reports.size(), "finding"),
      count_of(results.coverage.schedules, "schedule"));
  if (results.suppressed != 0) text += fmt::format(", besides {} suppressed", results.suppressed);
  for (const auto& [field, gap] : results.coverage.gaps(/*has_findings=*/!clean)) {
    // The widest gap has a line of its own.
    text = field == std::string_view("instrumented") ? fmt::format("belfry: {}\n{}", gap, text)
                                                     : fmt::format("{}; {}", text, gap);
  }
  if (clean) text += "; that is not a proof, and other inputs or seeds may show more";
  return text + '\n';
}

}  // namespace belfry::cli
