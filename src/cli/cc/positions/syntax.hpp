// What can be told of C++'s grammar from tokens alone.
#pragma once

#include <string_view>
#include <unordered_set>
#include <vector>

#include "src/cli/cc/tokens.hpp"

namespace belfry::cli::driver::positions {

using Names = std::unordered_set<std::string_view>;

struct Range {
  Index first = 0;
  Index end = 0;

  [[nodiscard]] bool empty() const { return first >= end; }
  [[nodiscard]] bool holds(Index i) const { return i >= first && i < end; }
};

/// The tokens between the bracket at `open` and its partner.
inline Range inside(const Tokens& tokens, Index open) { return {open + 1, tokens[open].partner}; }

/// `sizeof`, `decltype`, `__attribute__` and their like.
bool takes_unevaluated_operand(const Tokens& tokens, Index i);
/// A keyword that names a type or qualifies a declaration.
bool is_specifier(const Tokens& tokens, Index i);
bool is_assembly(const Tokens& tokens, Index i);
bool is_statement_expression(const Tokens& tokens, Index open);
/// Whether `open` is the `{` of a requires-expression.
bool opens_requirements(const Tokens& tokens, Index open);
/// Whether the bracket at `open` may hold the arguments of a function or a constructor.
bool opens_arguments(const Tokens& tokens, Index open);
/// How many tokens the `&&`, `||`, `and` or `or` at `i` has. 0: there is none.
Index logical_operator_length(const Tokens& tokens, Index i);
/// Whether `i` is the last token of `=` or a compound assignment.
bool ends_assignment_operator(const Tokens& tokens, Index i);
/// The `>` before `limit` that would close the `<` at `open`, or no_token.
Index angle_end(const Tokens& tokens, Index open, Index limit);
/// The text between token `i` and the one before, from its first pragma on.
std::string_view pragmas_before(const Tokens& tokens, Index i);
/// Whether `open` starts a declarator such as `(*rows)[4]`, or arguments that look like one.
bool may_open_declarator(const Tokens& tokens, Index open);
/// The names in `range` that stand somewhere with no arguments or `::` after them.
Names bare_names(const Tokens& tokens, Range range);

/// Steps over brackets and template arguments, so that what is left are a range's own operators.
class Operators {
 public:
  /// `variables` are names that cannot be templates.
  Operators(const Tokens& tokens, const Names& variables)
      : tokens_(tokens), variables_(variables) {}

  /// The token after `i`, or after the brackets, template arguments or lambda that it starts.
  [[nodiscard]] Index next(Index i, Index end) const;
  /// The first of `words` at the top level, or the range's end.
  [[nodiscard]] Index find(Range range, std::string_view words) const;
  /// The `:` of the `?` at `question`, or `end`.
  [[nodiscard]] Index colon_of(Index question, Index end) const;
  /// Cuts a list at its commas.
  [[nodiscard]] std::vector<Range> items(Range list) const;
  /// Whether the statement or condition is a declaration.
  [[nodiscard]] bool declares(Range range, bool is_condition) const;

 private:
  [[nodiscard]] Index template_end(Index open, Index end) const;

  const Tokens& tokens_;
  const Names& variables_;
};

}  // namespace belfry::cli::driver::positions
