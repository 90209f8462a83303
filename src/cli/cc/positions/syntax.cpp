#include "src/cli/cc/positions/syntax.hpp"

#include <algorithm>

#include "src/cli/cc/positions/functions.hpp"

namespace belfry::cli::driver::positions {
namespace {

/// In tokens. The bound keeps time linear.
constexpr Index longest_template_arguments = 512;

bool touches_next(const Tokens& tokens, Index i) {
  return tokens[i].text.data() + tokens[i].text.size() == tokens[i + 1].text.data();
}

}  // namespace

bool takes_unevaluated_operand(const Tokens& tokens, Index i) {
  if (tokens.is(i, "...")) return tokens.is(i - 1, "sizeof");
  return tokens.is_identifier(i) &&
         (tokens.is_any(i,
                        "sizeof alignof __alignof__ alignas decltype __decltype typeof __typeof "
                        "__typeof__ noexcept typeid requires explicit static_assert __attribute__ "
                        "__attribute __declspec __builtin_offsetof __builtin_constant_p "
                        "__builtin_va_arg") ||
          tokens[i].text.starts_with("__is_"));
}

bool is_specifier(const Tokens& tokens, Index i) {
  return tokens.is_identifier(i) &&
         tokens.is_any(i,
                       "void bool char short int long float double signed unsigned __int128 auto "
                       "const volatile typename struct class union enum static extern register "
                       "thread_local inline constexpr constinit typedef using __restrict "
                       "__restrict__ __belfry_shared__");
}

bool is_assembly(const Tokens& tokens, Index i) { return tokens.is_any(i, "asm __asm __asm__"); }

bool is_statement_expression(const Tokens& tokens, Index open) {
  if (!tokens.is(open, "(") || !tokens.is(open + 1, "{") || !tokens.opens(open + 1)) return false;
  const Index close = tokens[open + 1].partner;
  return close + 1 == tokens[open].partner && tokens.is(close - 1, ";");
}

bool opens_requirements(const Tokens& tokens, Index open) {
  if (!tokens.is(open, "{")) return false;
  if (!tokens.is(open - 1, ")")) return tokens.is(open - 1, "requires");
  // In `void f() requires (a) {`, the keyword starts a clause, and the braces are the function's.
  const Index keyword = tokens[open - 1].partner - 1;
  return tokens.is(keyword, "requires") &&
         tokens.is_any(keyword - 1, "requires return & | ( ! = ,");
}

bool opens_arguments(const Tokens& tokens, Index open) {
  if (!tokens.opens(open) || tokens.is(open, "[")) return false;
  const Index last = open - 1;
  if (tokens.is_identifier(last)) {
    return tokens.is_name(last) && !is_specifier(tokens, last) &&
           !tokens.is_any(last, "try catch") && !takes_unevaluated_operand(tokens, last);
  }
  if (tokens.is(open, "{")) return tokens.is(last, ">");
  if (tokens.is(last, ">")) {
    const Index start = tokens.template_start(last, std::max<Index>(last - 64, 0));
    return !tokens.is_any(start - 1, "static_cast reinterpret_cast const_cast");
  }
  if (!tokens.is(last, ")")) return tokens.is_any(last, "] }");
  const Index earlier = tokens[last].partner;
  return !is_specifier(tokens, last - 1) && !tokens.is_any(last - 1, "* &") &&
         !tokens.is_any(earlier - 1, "if while for switch constexpr");
}

Index logical_operator_length(const Tokens& tokens, Index i) {
  if (tokens.is_identifier(i)) return tokens.is_any(i, "and or") ? 1 : 0;
  return tokens.is_any(i, "& |") && tokens.is(i + 1, tokens[i].text) && touches_next(tokens, i) ? 2
                                                                                                : 0;
}

bool ends_assignment_operator(const Tokens& tokens, Index i) {
  return tokens.is(i, "=") ||
         (tokens.is(i, ">=") && tokens.is(i - 1, ">") && touches_next(tokens, i - 1));
}

Index angle_end(const Tokens& tokens, Index open, Index limit) {
  Index depth = 0;
  for (Index i = open; i < limit && !tokens.closes(i) && !tokens.is(i, ";"); i = tokens.skip(i)) {
    if (tokens.is(i, "<") && (i == open || tokens.is_identifier(i - 1))) ++depth;
    if (tokens.is(i, ">") && --depth == 0) return i;
  }
  return no_token;
}

std::string_view pragmas_before(const Tokens& tokens, Index i) {
  const std::string_view gap(tokens[i - 1].text.end(), tokens[i].text.begin());
  return gap.substr(std::min(gap.find("#pragma"), gap.size()));
}

bool may_open_declarator(const Tokens& tokens, Index open) {
  return tokens.is(open, "(") && tokens.is_any(open + 1, "* &") &&
         tokens.is_any(tokens.skip(open), "[ (");
}

Names bare_names(const Tokens& tokens, Range range) {
  Names names;
  for (Index i = range.first; i < range.end; ++i) {
    if (tokens.is_identifier(i) && !tokens.is_any(i + 1, "< ( { ::")) names.insert(tokens[i].text);
  }
  return names;
}

// `a < b && c > (d)` reads both ways. Only a name's other uses, and what is around it, can decide.
Index Operators::template_end(Index open, Index end) const {
  const Index name = open - 1;
  if (!tokens_.is_name(name)) return no_token;
  const bool is_template =
      tokens_.is(name - 1, "template") ||
      tokens_.is_any(name, "static_cast reinterpret_cast const_cast dynamic_cast");
  if (!is_template && !tokens_.is(name - 1, "::") && variables_.contains(tokens_[name].text))
    return no_token;
  const Index close = angle_end(tokens_, open, std::min(end, open + longest_template_arguments));
  if (close == no_token || is_template) return close;
  if (tokens_[close + 1].kind == TokenKind::literal) return no_token;

  bool has_condition = false;
  for (Index i = open + 1; i < close; i = tokens_.skip(i)) {
    const Index length = logical_operator_length(tokens_, i);
    has_condition |= tokens_.is(i, "?") || (length != 0 && !tokens_.is_any(i + length, "> , ..."));
  }
  if (!has_condition) return close;
  const bool continues = close + 1 == end || tokens_.is_any(close + 1, "( :: { , ?");
  return continues && !tokens_.is_any(name - 1, ". ->") ? close : no_token;
}

Index Operators::next(Index i, Index end) const {
  if (tokens_.is(i, "<")) {
    if (const Index close = template_end(i, end); close != no_token) return close + 1;
  } else if (tokens_.is(i, "operator")) {
    for (i = tokens_.skip(i + 1); i < end && !tokens_.is(i, "(");) ++i;
    return i;
  } else if (const Index body = lambda_body(tokens_, i); body != no_token) {
    return tokens_.skip(body);
  }
  return tokens_.skip(i);
}

Index Operators::find(Range range, std::string_view words) const {
  Index i = range.first;
  while (i < range.end && !tokens_.is_any(i, words)) {
    i = tokens_.is(i, "?") ? colon_of(i, range.end) + 1 : next(i, range.end);
  }
  return std::min(i, range.end);
}

Index Operators::colon_of(Index question, Index end) const {
  Index open = 0;
  for (Index i = question; i < end; i = next(i, end)) {
    if (tokens_.is(i, "?")) ++open;
    if (tokens_.is(i, ":") && --open == 0) return i;
  }
  return end;
}

std::vector<Range> Operators::items(Range list) const {
  std::vector<Range> found;
  while (!list.empty()) {
    const Index comma = find(list, ",");
    found.push_back({list.first, comma});
    list.first = comma + 1;
  }
  return found;
}

bool Operators::declares(Range range, bool is_condition) const {
  Index i = range.first;
  if (tokens_.is_any(i, "[ alignas __attribute__ decltype __typeof__")) {
    return lambda_body(tokens_, i) == no_token;
  }
  if (is_specifier(tokens_, i)) return !tokens_.is_any(i + 1, "( {") || !tokens_.is(i, "void");
  if (tokens_.is(i, "::")) ++i;
  for (;; ++i) {
    if (tokens_.is(i, "template")) ++i;
    if (!tokens_.is_name(i) || tokens_.is(i, "new")) return false;
    const bool is_variable = variables_.contains(tokens_[i].text) && !tokens_.is(i - 1, "::");
    if (tokens_.is(++i, "<")) {
      const Index close =
          angle_end(tokens_, i, std::min(range.end, i + longest_template_arguments));
      if (close == no_token || (is_variable && is_condition)) return false;
      i = close + 1;
    }
    if (!tokens_.is(i, "::")) break;
  }
  const Index after_type = i;
  while (tokens_.is_any(i, "* &") || is_specifier(tokens_, i)) ++i;
  if (!is_condition && may_open_declarator(tokens_, i)) return true;
  if (i >= range.end || !tokens_.is_name(i)) return false;
  if (is_condition) return tokens_.is_any(i + 1, "= {");
  if (logical_operator_length(tokens_, after_type) != 0) return tokens_.is_any(i + 1, "= {");
  return i + 1 == range.end || tokens_.is_any(i + 1, "= ( { [ , __attribute__");
}

}  // namespace belfry::cli::driver::positions
