#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "src/cli/cc/parameters.hpp"
#include "src/cli/cc/tokens.hpp"

namespace belfry::cli::driver {

struct Declarator {
  Index name = no_token;
  /// The `=`, `{` or `(` that starts the initializer, or no_token.
  Index initializer = no_token;
  /// The `,` or `;` after it.
  Index end = no_token;
  /// The variable itself is const, and not only what it points to.
  bool is_const = false;
  bool is_reference = false;
  /// Its type is spelt as a number, or an array of numbers.
  bool is_arithmetic = false;
  /// Only name lookup could tell whether it declares a function, as with `T name(U);`.
  bool may_be_function = false;
};

struct VariableDeclaration {
  TemplateHeads heads;
  /// The words before the first declarator's name, outside brackets.
  std::vector<std::string_view> specifiers;
  std::vector<Declarator> declarators;

  bool has(std::string_view specifier) const;
  Index semicolon() const { return declarators.back().end; }
};

/// Reads the declaration that starts at `first`. Nothing if it declares no variable. In a block,
/// `T name(U);` is taken for a variable, which is right if it is static.
std::optional<VariableDeclaration> parse_variables(const Tokens& tokens, Index first,
                                                   bool in_block);

}  // namespace belfry::cli::driver
