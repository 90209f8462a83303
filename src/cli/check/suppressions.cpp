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
  Rule rule{text, {}, text, {}};
  const std::vector<std::string> names(Finding::class_names.begin(), Finding::class_names.end());
  const std::size_t blank = text.find_first_of(" \t");
  std::string word = text::normalized(text.substr(0, blank));
  if (word.ends_with(':')) word.pop_back();
  std::ranges::replace(word, '_', '-');
  if (std::ranges::count(names, word) != 0) {
    if (blank == std::string::npos)
      throw Error(fmt::format("give a file after '{}', or * for any", word));
    rule.class_name = word;
    rule.file = trimmed(text.substr(blank));
  } else if (const auto meant = text::closest(word, names); meant && blank != std::string::npos) {
    throw Error(fmt::format("'{}' is not a class; did you mean {}?", word, *meant));
  }
  // A site may be pasted from a report, with the colon that follows it.
  if (rule.file.ends_with(':')) rule.file.pop_back();
  if (const std::size_t colon = rule.file.rfind(':'); colon != std::string::npos) {
    rule.line = text::parse_count(trimmed(rule.file.substr(colon + 1)));
    if (!rule.line) throw Error(fmt::format("'{}' is not a site; write [CLASS] FILE[:LINE]", text));
    rule.file = trimmed(rule.file.substr(0, colon));
  }
  if (rule.file.starts_with("./")) rule.file.erase(0, 2);
  return rule;
}

bool Suppressions::hides(const Finding& finding) {
  bool hidden = false;
  for (Rule& rule : rules_) {
    const auto names = [&](const Finding::Part& part) {
      const std::string file =
          part.location.file.empty() ? "" : std::filesystem::absolute(part.location.file);
      const std::string pattern = rule.file.starts_with('/') ? rule.file : "*/" + rule.file;
      return fnmatch(pattern.c_str(), file.c_str(), 0) == 0 &&
             (!rule.line || std::cmp_equal(*rule.line, part.location.line));
    };
    if ((rule.class_name.empty() || rule.class_name == finding.class_name()) &&
        std::ranges::any_of(finding.parts, names)) {
      hidden = rule.used = true;
    }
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
