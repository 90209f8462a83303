#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sim/check/finding.hpp"

namespace belfry::cli {

/// Each line of the file is an optional class and then `FILE[:LINE]`, `function:NAME`,
/// `caller:NAME` or `caller:FILE[:LINE]`. `#` starts a comment.
class Suppressions {
 public:
  /// An empty path gives none. Throws Error, naming the line, for one that it cannot read.
  explicit Suppressions(const std::string& path);

  /// Whether a rule names one of the finding's sites.
  bool hides(const sim::check::Finding& finding);
  /// The lines that have hidden nothing.
  [[nodiscard]] std::vector<std::string> unused() const;

 private:
  struct Rule {
    enum class Kind : std::uint8_t { site, function, caller };

    std::string text;
    std::string class_name{};
    Kind kind = Kind::site;
    /// A file, a function, or for a caller either.
    std::string pattern{};
    std::optional<std::uint64_t> line{};
    bool used = false;

    [[nodiscard]] bool covers(const sim::check::Finding& finding) const;
    [[nodiscard]] bool names(const sim::check::Location& site) const;
    [[nodiscard]] bool names_file_of(const sim::check::StackFrame& frame) const;
    [[nodiscard]] bool names_function(const std::string& function) const;
  };

  static Rule parse(const std::string& text);

  std::vector<Rule> rules_;
};

}  // namespace belfry::cli
