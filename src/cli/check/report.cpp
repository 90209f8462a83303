#include "src/cli/check/report.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cstdio>

#include <nlohmann/json.hpp>

#include "hal/base/descriptor.hpp"

namespace belfry::cli {
namespace {

using nlohmann::json;
using sim::check::Finding;

/// So that a shell gives the word back as it is.
std::string quoted(const std::string& word) {
  const auto is_safe = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-+=.,:/@%").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_safe)) return word;
  std::string text = "'";
  for (const char c : word) text += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return text + "'";
}

std::string count_of(std::uint64_t count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// A hang is known by its first wait, since which others had got how far depends on the schedule.
std::set<std::string> identity_of(const Finding& finding) {
  const bool hangs =
      finding.kind == Finding::Class::hang || finding.kind == Finding::Class::probable_hang;
  std::set<std::string> sites;
  for (const Finding::Part& part : finding.parts) {
    sites.insert(part.location.text() + (part.location.file.empty() ? part.location.callee : ""));
    if (hangs) break;
  }
  if (finding.kind >= Finding::Class::mismatch) sites.insert(finding.class_name());
  return sites;
}

std::vector<std::string> dropped_history(const Coverage& coverage) {
  std::vector<std::string> kinds;
  if (coverage.dropped_accesses) kinds.emplace_back("accesses");
  if (coverage.dropped_updates) kinds.emplace_back("updates");
  return kinds;
}

/// The summary's clauses about what was not checked.
std::string gaps_in(const Coverage& coverage, bool has_findings) {
  std::string text;
  if (coverage.cut_short != 0) {
    text +=
        fmt::format("; a {}finding cut {} short, and the rest of the program was not checked",
                    has_findings ? "" : "suppressed ", count_of(coverage.cut_short, "schedule"));
  }
  if (coverage.sees_accesses && !coverage.unchecked_code.empty()) {
    text += fmt::format("; loads and stores were not checked in code built without --check: {}",
                        fmt::join(coverage.unchecked_code, ", "));
  }
  if (const auto kinds = dropped_history(coverage); !kinds.empty()) {
    text += fmt::format("; some {} were forgotten at the limit of a word's history",
                        fmt::join(kinds, " and "));
  }
  return text;
}

}  // namespace

std::vector<std::string> Report::repeating(std::uint64_t seed) const {
  std::vector<std::string> words{
      "belfry", "check", "-n", std::to_string(request_->job.pes), "--seed", std::to_string(seed)};
  words.insert(words.end(), request_->options.begin(), request_->options.end());
  if (request_->job.command.front().starts_with('-')) words.emplace_back("--");
  words.insert(words.end(), request_->job.command.begin(), request_->job.command.end());
  return words;
}

bool Report::add(const Finding& finding, std::uint64_t seed) {
  if (suppressions_.hides(finding)) {
    suppressed_.insert(identity_of(finding));
    return false;
  }
  if (!reported_.insert(identity_of(finding)).second) return false;
  entries_.push_back({finding, seed});
  if (request_->json) return true;

  const bool hangs = finding.kind >= Finding::Class::hang;
  const std::string where =
      finding.parts.empty()
          ? "belfry"
          : (hangs ? finding.parts.front() : finding.parts.back()).location.text();
  std::string text =
      fmt::format("{}: error: {} [{}]\n", where, finding.summary, finding.class_name());
  for (const auto& [location, who, what] : finding.parts) {
    text += fmt::format("{}: note: {} {}{}\n", location.text(), who.text(), what,
                        location.callee.empty() ? "" : " (" + location.callee + ")");
  }
  if (!finding.memory.empty()) text += fmt::format("  memory: {}\n", finding.memory);
  if (!finding.remedy.empty()) text += fmt::format("  remedy: {}\n", finding.remedy);
  text += "  repeat:";
  for (const std::string& word : repeating(seed)) text += ' ' + quoted(word);
  fmt::print(stderr, "{}\n\n", text);
  return true;
}

void Report::finish(const Coverage& coverage) const {
  if (request_->json) print_json(coverage);
  for (const std::string& line : suppressions_.unused()) {
    fmt::print(stderr, "belfry: the suppression '{}' matched nothing\n", line);
  }
  if (!coverage.sees_accesses) {
    fmt::print(stderr,
               "belfry: the program was not built with `belfry cc --check`, so only its API calls "
               "were checked, not its loads and stores\n");
  }
  fmt::print(
      stderr, "belfry: {} in {}{}{}{}\n",
      entries_.empty() ? "no findings" : count_of(entries_.size(), "finding"),
      count_of(coverage.schedules, "schedule"),
      suppressed_.empty() ? "" : fmt::format(", besides {} suppressed", suppressed_.size()),
      gaps_in(coverage, /*has_findings=*/!entries_.empty()),
      entries_.empty() ? "; that is not a proof, and other inputs or seeds may show more" : "");
}

void Report::print_json(const Coverage& coverage) const {
  json findings = json::array();
  for (const auto& [finding, seed] : entries_) {
    json sites = json::array();
    for (const auto& [location, who, what] : finding.parts) {
      sites.push_back({{"file", location.file},
                       {"line", location.line},
                       {"function", location.function},
                       {"call", location.callee},
                       {"pe", who.pe},
                       {"block", who.block ? json(*who.block) : json()},
                       {"thread", who.thread},
                       {"what", what}});
    }
    findings.push_back({{"class", finding.class_name()},
                        {"summary", finding.summary},
                        {"sites", sites},
                        {"memory", finding.memory},
                        {"remedy", finding.remedy},
                        {"seed", seed},
                        {"repeat", repeating(seed)}});
  }
  const json whole{{"schedules", coverage.schedules},
                   {"cut_short", coverage.cut_short},
                   {"instrumented", coverage.sees_accesses && coverage.unchecked_code.empty()},
                   {"unchecked_code", coverage.unchecked_code},
                   {"dropped_history", dropped_history(coverage)},
                   {"suppressed", suppressed_.size()},
                   {"findings", findings}};
  fmt::print("{}\n", whole.dump(2, ' ', false, json::error_handler_t::replace));
  hal::checked(std::fflush(stdout), "write the results");
}

}  // namespace belfry::cli
