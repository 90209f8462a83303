#include "src/cli/cc/positions/polls.hpp"

#include <vector>

namespace belfry::cli::driver::positions {
namespace {

/// Whether the head of a `for` goes through a range, or steps a variable towards a bound.
bool counts(const Tokens& tokens, Range head) {
  std::vector<Index> semicolons;
  for (Index i = head.first; i < head.end; i = tokens.skip(i)) {
    if (tokens.is(i, ";")) semicolons.push_back(i);
  }
  if (semicolons.size() < 2) return true;
  Index variable = semicolons[1];
  while (variable < head.end && !tokens.is_identifier(variable)) ++variable;
  if (variable == head.end || tokens.is(variable + 1, "=")) return false;
  bool is_tested = false;
  for (Index i = semicolons[0]; i < semicolons[1]; ++i) {
    if (logical_operator_length(tokens, i) != 0) return false;
    is_tested = is_tested || tokens[i].text == tokens[variable].text;
  }
  return is_tested;
}

}  // namespace

bool may_poll(const Tokens& tokens, Index keyword, Index end) {
  if (tokens.is(keyword, "while"))
    return !tokens.is_any(keyword + 2, "0 false") || !tokens.is(keyword + 3, ")");
  if (!tokens.is(keyword, "for")) return tokens.is(keyword, "goto");
  if (!tokens.opens(keyword + 1) || !counts(tokens, inside(tokens, keyword + 1))) return true;
  const Index body = tokens.skip(keyword + 1);
  if (tokens.is(body, "{") && tokens.opens(body)) end = tokens.skip(body);
  for (Index i = body; i < end; ++i) {
    if (tokens.is_any(i, "break return goto")) return true;
  }
  return false;
}

}  // namespace belfry::cli::driver::positions
