#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/check/finding.hpp"

namespace belfry::cli {

/// Each line of the file is `[CLASS] FILE[:LINE]`, and `#` starts a comment.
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
    std::string text;
    std::string class_name;
    std::string file;
    std::optional<std::uint64_t> line;
    bool used = false;
  };

  static Rule parse(const std::string& text);

  std::vector<Rule> rules_;
};

}  // namespace belfry::cli
