#include "src/cli/check/suppressions.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include <belfry/hal/base/error.hpp>

#include "hal/base/text.hpp"

namespace belfry::cli {
namespace {

using sim::check::Finding;

std::string trimmed(const std::string& text) {
  constexpr const char* blanks = " \t\r";
  const std::size_t first = text.find_first_not_of(blanks);
  return first == std::string::npos ? ""
                                    : text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

bool matches(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

/// Colons come only in pairs, as in `ns::f`.
bool is_name(const std::string& text) {
  for (std::size_t at = 0; (at = text.find(':', at)) != std::string::npos; at += 2) {
    if (text.compare(at, 2, "::") != 0) return false;
  }
  return !text.empty();
}

/// A line may end in LF, CRLF or CR.
bool read_line(std::istream& in, std::string& line) {
  line.clear();
  for (char c = 0; in.get(c); line += c) {
    if (c == '\r' && in.peek() == '\n') in.ignore();
    if (c == '\r' || c == '\n') return true;
  }
  return !line.empty();
}

}  // namespace

Suppressions::Suppressions(const std::string& path) {
  if (path.empty()) return;
  std::ifstream in(path);
  std::string line;
  for (int number = 1; read_line(in, line); ++number) {
    if (line.starts_with("\xef\xbb\xbf")) line.erase(0, 3);
    // A line that is copied from a web page may have no-break spaces.
    for (std::size_t at = 0; (at = line.find("\xc2\xa0")) != std::string::npos;)
      line.replace(at, 2, " ");
    try {
      if (line.find('\0') != std::string::npos)
        throw Error("it is not plain text; save the file as UTF-8");
      line = trimmed(line.substr(0, line.find('#')));
      if (!line.empty()) rules_.push_back(parse(line));
    } catch (const Error& error) {
      throw Error(fmt::format("{}:{}: {}", path, number, error.what()));
    }
  }
  if (!in.eof())
    throw Error(fmt::format("cannot read '{}': {}", path, std::generic_category().message(errno)));
}

Suppressions::Rule Suppressions::parse(const std::string& text) {
  Rule rule{text};
  std::string rest = text;
  const std::vector<std::string> names(Finding::class_names.begin(), Finding::class_names.end());
  const std::size_t blank = text.find_first_of(" \t");
  std::string word = text::normalized(text.substr(0, blank));
  if (word.ends_with(':')) word.pop_back();
  std::ranges::replace(word, '_', '-');
  if (std::ranges::count(names, word) != 0) {
    if (blank == std::string::npos)
      throw Error(fmt::format("give a file after '{}', or * for any", word));
    rule.class_name = word;
    rest = trimmed(text.substr(blank));
  } else if (const auto meant = text::closest(word, names); meant && blank != std::string::npos) {
    throw Error(fmt::format("'{}' is not a class; did you mean {}?", word, *meant));
  }
  // A site may be pasted from a report, with the colon that follows it.
  if (rest.ends_with(':')) rest.pop_back();
  const std::size_t colon = rest.rfind(':');
  if (colon != std::string::npos) rule.line = text::parse_count(trimmed(rest.substr(colon + 1)));
  if (rule.line) rest = trimmed(rest.substr(0, colon));

  // In `caller:12` the word is a file.
  const std::size_t first_colon = rest.find(':');
  const std::string keyword =
      first_colon != std::string::npos ? text::normalized(rest.substr(0, first_colon)) : "";
  if (keyword == "caller" || keyword == "function") {
    rule.kind = keyword == "caller" ? Rule::Kind::caller : Rule::Kind::function;
    rest = trimmed(rest.substr(first_colon + 1));
    if (!rule.line && rest.ends_with("()") && !rest.ends_with("operator()"))
      rest.resize(rest.size() - 2);
  }
  const bool is_well_formed =
      rule.kind == Rule::Kind::site
          ? rule.line || colon == std::string::npos
          : is_name(rest) && (rule.kind == Rule::Kind::caller || !rule.line);
  if (!is_well_formed) {
    throw Error(
        fmt::format("'{}' is not a site; write [CLASS] FILE[:LINE], [CLASS] function:NAME, "
                    "[CLASS] caller:NAME or [CLASS] caller:FILE[:LINE]",
                    text));
  }
  rule.pattern = rest.starts_with("./") ? rest.substr(2) : rest;
  return rule;
}

bool Suppressions::Rule::names_file_of(const sim::check::StackFrame& frame) const {
  const std::string file = frame.file.empty() ? "" : std::filesystem::absolute(frame.file);
  return matches(pattern.starts_with('/') ? pattern : "*/" + pattern, file) &&
         (!line || std::cmp_equal(*line, frame.line));
}

/// Debug information does not always give a function's namespaces, so a rule may leave them out.
bool Suppressions::Rule::names_function(const std::string& function) const {
  return !line && !function.empty() &&
         (matches(pattern, function) || matches("*::" + pattern, function));
}

bool Suppressions::Rule::names(const sim::check::Location& site) const {
  if (kind == Kind::site) return names_file_of(site);
  if (names_function(site.function)) return true;
  return kind == Kind::caller && std::ranges::any_of(site.stack, [&](const auto& frame) {
           return names_function(frame.function) || names_file_of(frame);
         });
}

bool Suppressions::Rule::covers(const Finding& finding) const {
  const bool has_class = class_name.empty() || class_name == finding.class_name() ||
                         (class_name == "race" && finding.kind == Finding::Class::memory_order);
  return has_class && std::ranges::any_of(finding.parts, [&](const Finding::Part& part) {
           return names(part.location);
         });
}

bool Suppressions::hides(const Finding& finding) {
  bool hidden = false;
  for (Rule& rule : rules_) {
    if (rule.covers(finding)) hidden = rule.used = true;
  }
  return hidden;
}

std::vector<std::string> Suppressions::unused() const {
  std::vector<std::string> lines;
  for (const Rule& rule : rules_) {
    if (!rule.used) lines.push_back(rule.text);
  }
  return lines;
}

}  // namespace belfry::cli
