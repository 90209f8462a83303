// Finding the functions of a preprocessed file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "src/cli/cc/tokens.hpp"

namespace belfry::cli::driver::positions {

/// A definition, or a declaration that is marked as device code.
struct Function {
  enum class Form : std::uint8_t {
    named,
    /// An operator other than (), a conversion, a constructor or a destructor. No token shows where
    /// it is called.
    implicit,
    lambda,
    /// GNU's `({ ... })`, which holds statements as a lambda does.
    statement_expression,
  };

  Form form = Form::named;
  std::string_view name;
  Index first = no_token;
  /// Its `(`. None for a lambda.
  Index parameters = no_token;
  /// The `:` before a constructor's initializers.
  Index initializers = no_token;
  /// Its `{`. None for a declaration.
  Index body = no_token;
  bool kernel = false;
  bool device = false;
  /// The innermost function that it is inside.
  std::optional<std::size_t> outer;
  /// How many functions it is inside.
  int nesting = 0;
};

/// In order of their bodies, so each comes after the one that it is inside. Files for which
/// `skipped` is true are not searched.
std::vector<Function> find_functions(const Tokens& tokens, const std::vector<bool>& skipped);

/// The `{` of the lambda that starts at token `i`, or no_token if none starts there.
Index lambda_body(const Tokens& tokens, Index i);

}  // namespace belfry::cli::driver::positions
