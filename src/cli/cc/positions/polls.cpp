#include "src/cli/cc/positions/polls.hpp"

#include <vector>

namespace belfry::cli::driver::positions {
namespace {

/// Whether `++` or `--` starts at `i`.
bool is_step(const Tokens& tokens, Index i) {
  return tokens.is_any(i, "++ --") || (tokens.is_any(i, "+ -") && tokens.is(i + 1, tokens[i].text));
}

bool is_assigned(const Tokens& tokens, Index name) {
  return tokens.is(name + 1, "=") || (tokens.is_any(name + 1, "+ -") && tokens.is(name + 2, "=")) ||
         is_step(tokens, name + 1) || tokens.is_any(name - 1, "++ --") ||
         (!tokens.is_any(name - 2, "++ --") && is_step(tokens, name - 2));
}

bool may_load(const Tokens& tokens, Range text) {
  for (Index i = text.first; i < text.end; ++i) {
    const bool passes_arguments = opens_arguments(tokens, i) && !inside(tokens, i).empty();
    const bool dereferences = tokens.is(i, "*") && tokens.is_any(i - 1, "= + - (");
    if (tokens.is(i, "[") || passes_arguments || dereferences) return true;
  }
  return false;
}

/// The token after the statement that starts at `first`, if that is no `do`.
Index end_of_body(const Tokens& tokens, Index first, Index limit) {
  for (Index i = first; i < limit; i = tokens.skip(i)) {
    const bool is_block = tokens.is(i, "{") && tokens.is_any(i - 1, ") else");
    if ((is_block || tokens.is(i, ";")) && !tokens.is(tokens.skip(i), "else"))
      return tokens.skip(i);
  }
  return limit;
}

/// Whether a `for` goes through a range, or only its head steps a variable towards a bound.
bool counts(const Tokens& tokens, Range head, Range body) {
  std::vector<Index> semicolons;
  for (Index i = head.first; i < head.end; i = tokens.skip(i)) {
    if (tokens.is(i, ";")) semicolons.push_back(i);
  }
  if (semicolons.size() < 2) return true;
  Index variable = semicolons[1];
  while (variable < head.end && !tokens.is_identifier(variable)) ++variable;
  if (variable == head.end || may_load(tokens, {semicolons[1], head.end})) return false;
  const std::string_view name = tokens[variable].text;
  if (tokens.is(variable + 1, "=") && !tokens.is(variable + 2, name)) return false;
  for (Index i = body.first; i < body.end; ++i) {
    if (tokens.is(i, name) && is_assigned(tokens, i)) return false;
  }
  bool is_tested = false;
  for (Index i = semicolons[0]; i < semicolons[1]; ++i) {
    if (logical_operator_length(tokens, i) != 0) return false;
    is_tested = is_tested || tokens.is(i, name);
  }
  return is_tested;
}

}  // namespace

bool may_poll(const Tokens& tokens, Index keyword, Index limit) {
  if (tokens.is(keyword, "while"))
    return !tokens.is_any(keyword + 2, "0 false") || !tokens.is(keyword + 3, ")");
  if (!tokens.is(keyword, "for")) return tokens.is(keyword, "goto");
  if (!tokens.opens(keyword + 1)) return true;
  const Index first = tokens.skip(keyword + 1);
  const Range body{first, end_of_body(tokens, first, limit)};
  for (Index i = body.first; i < body.end; ++i) {
    if (tokens.is_any(i, "break return goto")) return true;
  }
  return !counts(tokens, inside(tokens, keyword + 1), body);
}

}  // namespace belfry::cli::driver::positions
