#include "src/cli/cc/positions/volatiles.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace belfry::cli::driver::positions {
namespace {

/// In tokens. The bound keeps time linear.
constexpr Index longest_declaration = 128;

}  // namespace

Volatiles Volatiles::within(const Function& function) const {
  const Range text{function.first, tokens_->skip(function.body)};
  Volatiles inner(*tokens_);
  inner.outer_ = this;
  for (Index i = text.first; i < text.end; ++i) {
    if (variables_.contains((*tokens_)[i].text) && is_declared_at(i))
      inner.declared_.insert((*tokens_)[i].text);
  }
  inner.learn(text);
  for (Index i = tokens_->skip(function.parameters);
       function.parameters != no_token && tokens_->is_any(i, "const volatile"); ++i) {
    inner.of_volatile_object_ |= tokens_->is(i, "volatile");
  }
  return inner;
}

bool Volatiles::is_declared_at(Index i) const {
  const Tokens& tokens = *tokens_;
  if (!tokens.is_any(i + 1, "= , ; ) [")) return false;
  Index type = i - 1;
  while (tokens.is_any(type, "* &")) --type;
  if (is_specifier(tokens, type)) return true;
  // `a * b` is a product unless a declaration can start at `a`.
  return tokens.is_name(type) && (type == i - 1 || tokens.is_any(type - 1, "; { } ( , const"));
}

void Volatiles::learn_deduced(const Function& function) {
  const Tokens& tokens = *tokens_;
  if (function.parameters == no_token) return;
  Names types = {"auto"};
  for (Index i = function.first; i < function.parameters; ++i) {
    if (tokens.is_any(i, "class typename") && tokens.is_any(i + 2, ", > ="))
      types.insert(tokens[i + 1].text);
  }
  bool depends = false;
  for (Index i = function.parameters + 1; i < tokens[function.parameters].partner;
       i = tokens.skip(i)) {
    if (tokens.is_any(i, ", = ...")) depends = false;
    if (depends && tokens.is_identifier(i) && tokens.is_any(i + 1, ", ) = ["))
      deduced_.insert(tokens[i].text);
    depends |= types.contains(tokens[i].text);
  }
}

bool Volatiles::is_qualifier(Index i) const {
  const Tokens& tokens = *tokens_;
  if (tokens.is(i, "volatile")) return !is_assembly(tokens, i - 1);
  return types_.contains(tokens[i].text) || (outer_ != nullptr && outer_->is_qualifier(i));
}

bool Volatiles::is_subscripted(Index i) const {
  const Tokens& tokens = *tokens_;
  return tokens.is(i + 1, "[") ||
         (tokens.is(i + 1, "+") && tokens.is(i - 1, "(") && tokens.is(i - 2, "*"));
}

bool Volatiles::is_variable(Index i) const {
  const Tokens& tokens = *tokens_;
  const std::string_view name = tokens[i].text;
  if (tokens.is_any(i - 1, ". ->")) {
    const Volatiles& members = outer_ != nullptr ? *outer_ : *this;
    return members.variables_.contains(name) &&
           !tokens.is_any(i - 2, "threadIdx blockIdx blockDim gridDim");
  }
  if (variables_.contains(name) ||
      (of_volatile_object_ && tokens.is_name(i) && !is_specifier(tokens, i)))
    return true;
  if (pointers_.contains(name))
    return is_subscripted(i) || (tokens.is(i - 1, "*") && !tokens.is_name(i - 2));
  return outer_ != nullptr && !declared_.contains(name) && outer_->variables_.contains(name);
}

bool Volatiles::is_deduced(Index i) const {
  return deduced_.contains((*tokens_)[i].text) && is_subscripted(i) &&
         !tokens_->is_any(i - 1, ". -> ::");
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
  if (is_parameter && outer_ == nullptr) return;  // A prototype's.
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

void Volatiles::learn_auto(Index keyword, Index end) {
  const Tokens& tokens = *tokens_;
  Index name = keyword + 1;
  while (tokens.is_any(name, "* & const")) ++name;
  if (!tokens.is(name + 1, "=")) return;
  bool from_volatile = false;
  for (Index i = name + 2; i < end && !tokens.is(i, ";"); ++i) {
    from_volatile |= tokens.is_identifier(i) &&
                     (is_qualifier(i) || is_variable(i) || pointers_.contains(tokens[i].text));
  }
  if (from_volatile) (tokens.is(name - 1, "&") ? variables_ : pointers_).insert(tokens[name].text);
}

void Volatiles::learn(Range range) {
  for (Index i = range.first; i < range.end; ++i) {
    if (!tokens_->is_identifier(i)) continue;
    const Index limit = std::min(range.end, i + longest_declaration);
    if (is_qualifier(i)) learn_declarators(i, limit);
    if (tokens_->is(i, "auto")) learn_auto(i, limit);
  }
}

Volatiles::Use Volatiles::use_in(Range range) const {
  const Tokens& tokens = *tokens_;
  Use use = Use::none;
  for (Index i = range.first; i < range.end; ++i) {
    if (!tokens.is_identifier(i)) continue;
    if (is_deduced(i)) return Use::element;
    if (is_variable(i)) {
      // All lanes read the same word of `flags[0]`.
      const bool is_uniform = tokens[i + 2].kind == TokenKind::literal && tokens.is(i + 3, "]") &&
                              !tokens.is(i + 4, "[");
      if (is_subscripted(i) && !is_uniform) return Use::element;
      use = Use::word;
    } else if (is_qualifier(i)) {
      // A cast, as in `((volatile int*)words)[i]` and `*(volatile int*)&words[i]`.
      for (Index j = i; j < std::min(range.end, i + longest_declaration); ++j) {
        if (tokens.is(j, "[")) return Use::element;
      }
      use = Use::word;
    }
  }
  return use;
}

std::string Volatiles::condition_of(Range range) const {
  std::string types;
  for (Index i = range.first; i < range.end; ++i) {
    if (!tokens_->is_identifier(i)) continue;
    if (is_variable(i) || is_qualifier(i)) return "true";
    if (is_deduced(i))
      types += fmt::format("{}decltype({})", types.empty() ? "" : ", ", (*tokens_)[i].text);
  }
  return fmt::format("::belfry_position::has_volatile_elements<{}>", types);
}

}  // namespace belfry::cli::driver::positions
