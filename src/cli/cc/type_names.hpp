#pragma once

#include <string_view>
#include <unordered_set>

#include "src/cli/cc/parameters.hpp"
#include "src/cli/cc/tokens.hpp"

namespace belfry::cli::driver {

/// The words that may name a type somewhere in a file, whatever their scope. They tell the variable
/// `T v(name);` from a function.
class TypeNames {
 public:
  explicit TypeNames(const Tokens& tokens);

  /// True only if the parentheses at `open` cannot hold parameters. `heads` are the declaration's.
  bool holds_arguments(Index open, const TemplateHeads& heads) const;

 private:
  void add_class(Index key);
  /// Gives the last token of the declaration.
  Index add_typedef(Index keyword);
  bool is_type(Index word, const TemplateHeads& heads) const;

  const Tokens& tokens_;
  std::unordered_set<std::string_view> names_;
};

}  // namespace belfry::cli::driver
