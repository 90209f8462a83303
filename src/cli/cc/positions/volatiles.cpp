#include "src/cli/cc/positions/volatiles.hpp"

#include <algorithm>

namespace belfry::cli::driver {
namespace {

/// In tokens. The bound keeps time linear.
constexpr Index longest_declaration = 128;

}  // namespace

Volatiles Volatiles::local() const {
  Volatiles inner(*tokens_);
  inner.outer_ = this;
  return inner;
}

bool Volatiles::is_qualifier(Index i) const {
  const Tokens& tokens = *tokens_;
  if (tokens.is(i, "volatile")) return !is_assembly(tokens, i - 1);
  return types_.contains(tokens[i].text) || (outer_ != nullptr && outer_->is_qualifier(i));
}

bool Volatiles::is_variable(Index i) const {
  return variables_.contains((*tokens_)[i].text) || (outer_ != nullptr && outer_->is_variable(i));
}

void Volatiles::learn_declarators(Index qualifier, Index end) {
  const Tokens& tokens = *tokens_;
  Index first = qualifier;
  while (first > qualifier - 8 && (tokens.is_identifier(first - 1) || tokens.is(first - 1, "::")))
    --first;
  if (tokens.is(first - 1, "=") && tokens.is(first - 3, "using")) {
    types_.insert(tokens[first - 2].text);
    return;
  }
  if (tokens.is(first - 1, "<")) return;  // A cast or a template's argument.
  Names& names = tokens.is(first, "typedef") ? types_ : variables_;
  const bool is_parameter = tokens.is_any(first - 1, "( ,");
  bool named = false;
  for (Index i = qualifier + 1; i < end && !tokens.closes(i) && !tokens.is(i, ";");) {
    if (tokens.is(i, ",")) {
      if (is_parameter) return;
      named = false;
    } else if (!named && tokens.is(i, "(") && tokens.is_any(i + 1, "* &")) {
      named = true;
      names.insert(tokens[tokens[i].partner - 1].text);
    } else if (!named && tokens.is(i, "{")) {
      return;  // It qualifies a member function.
    } else if (!named && tokens.is_identifier(i) && !is_specifier(tokens, i) &&
               !takes_unevaluated_operand(tokens, i) && tokens.is_any(i + 1, "= , ; ) [ ( {")) {
      // In `(volatile T)` the only name is the type's.
      named = true;
      if (i > qualifier + 1 || first < qualifier || !tokens.is(qualifier, "volatile")) {
        names.insert(tokens[i].text);
      }
      if (tokens.is(i + 1, "(")) return;
    }
    i = tokens.skip(i);
  }
}

void Volatiles::learn(Range range) {
  const Tokens& tokens = *tokens_;
  for (Index i = range.first; i < range.end; ++i) {
    if (!tokens.is_identifier(i)) continue;
    const Index limit = std::min(range.end, i + longest_declaration);
    if (is_qualifier(i)) learn_declarators(i, limit);
    if (!tokens.is(i, "auto")) continue;
    Index name = i + 1;
    while (tokens.is_any(name, "* & const")) ++name;
    if (!tokens.is(name + 1, "=")) continue;
    Index end = name + 2;
    while (end < limit && !tokens.is(end, ";") && !tokens.closes(end)) end = tokens.skip(end);
    const Use use = use_in({name + 2, std::min(end, limit)});
    const bool is_address = tokens.is_any(name - 1, "* &") || tokens.is(name + 2, "&");
    const bool is_copy = !is_address && (tokens.is(end - 1, "]") || tokens.is(name + 2, "*"));
    if (use != Use::none && !is_copy) variables_.insert(tokens[name].text);
  }
}

Volatiles::Use Volatiles::use_in(Range range) const {
  const Tokens& tokens = *tokens_;
  Use use = Use::none;
  for (Index i = range.first; i < range.end; ++i) {
    if (!tokens.is_identifier(i)) continue;
    if (is_qualifier(i) || is_variable(i)) use = Use::word;
    if (is_variable(i) && tokens.is(i + 1, "+") && tokens.is(i - 1, "(") && tokens.is(i - 2, "*")) {
      return Use::element;
    }
    if (is_variable(i) && tokens.is(i + 1, "[")) return Use::element;
    if (!is_qualifier(i)) continue;
    // A cast, as in `((volatile int*)words)[i]` and `*(volatile int*)&words[i]`.
    for (Index j = i; j < std::min(range.end, i + longest_declaration); ++j) {
      if (tokens.is(j, "[")) return Use::element;
    }
  }
  return use;
}

}  // namespace belfry::cli::driver
