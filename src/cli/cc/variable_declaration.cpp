#include "src/cli/cc/variable_declaration.hpp"

#include <algorithm>
#include <cstdint>

#include "src/cli/cc/statement_walk.hpp"

namespace belfry::cli::driver {
namespace {

enum class Parentheses : std::uint8_t { parameters, arguments, either };

/// True only for what no expression can be, such as `int`, `T name` or `T*`.
bool is_declaration(const Tokens& tokens, const Parameter& parameter) {
  const bool starts_with_type =
      tokens.is_any(parameter.first,
                    "void bool char short int long signed unsigned float double const") &&
      !tokens.is_any(parameter.first + 1, "( {");
  return starts_with_type || parameter.is_pack || tokens.is_any(parameter.end - 1, "* &") ||
         (parameter.name != no_token && tokens.is_name(parameter.name - 1));
}

Parentheses classify(const Tokens& tokens, Index open) {
  if (tokens[open].partner == open + 1) return Parentheses::parameters;
  const auto list = parse_parameters(tokens, open);
  if (!list) return Parentheses::either;
  for (const Parameter& parameter : list->parameters) {
    if (tokens[parameter.first].kind == TokenKind::literal ||
        tokens.is_any(parameter.first, "- + ~ ! & { ( true false nullptr sizeof static_cast")) {
      return Parentheses::arguments;
    }
    if (is_declaration(tokens, parameter)) return Parentheses::parameters;
  }
  return Parentheses::either;
}

class VariableParser {
 public:
  VariableParser(const Tokens& tokens, bool in_block) : tokens_(tokens), in_block_(in_block) {}

  std::optional<VariableDeclaration> run(Index first) {
    std::optional<TemplateHeads> heads = parse_template_heads(tokens_, first);
    if (!heads) return std::nullopt;
    result_.heads = std::move(*heads);
    for (Index i = result_.heads.end; !tokens_.is(i - 1, ";") || result_.declarators.empty();) {
      current_ = {.is_const = const_type_, .is_arithmetic = arithmetic_type_};
      if (!read_declarator(i)) return std::nullopt;
      result_.declarators.push_back(current_);
      i = current_.end + 1;
    }
    return std::move(result_);
  }

 private:
  bool ends_statement(Index i) const { return i >= tokens_.size() || tokens_.closes(i); }

  bool read_declarator(Index i) {
    indirect_ = false;
    for (Index depth = 0; !ends_statement(i); i = tokens_.skip(i)) {
      if (tokens_.is(i, "<")) {
        ++depth;
      } else if (depth > 0 && !tokens_.is(i, ";")) {
        if (tokens_.is(i, ">")) --depth;
      } else if (tokens_.is_any(i, ", ;")) {
        current_.end = i;
        return depth == 0;
      } else if (tokens_.is(i, "operator")) {
        return false;
      } else if (tokens_.is(i, "=") || (tokens_.is(i, "{") && !opens_class_body(i))) {
        return read_initializer(i);
      } else if (tokens_.is(i, "{")) {
        current_.name = no_token;
      } else if (!tokens_.is(i, "(")) {
        note(i);
      } else if (opens_specifier(tokens_, i)) {
        continue;
      } else if (opens_nested(i)) {
        if (!read_nested(i)) return false;
        // Past the parameters or the bound of what it points to.
        if (tokens_.is_any(tokens_.skip(i), "( [")) i = tokens_.skip(i);
      } else {
        return read_parentheses(i);
      }
    }
    return false;
  }

  bool opens_class_body(Index brace) const {
    const bool has_key = result_.has("struct") || result_.has("class") || result_.has("union") ||
                         result_.has("enum");
    return has_key && result_.declarators.empty() &&
           (!tokens_.is_any(tokens_.skip(brace), ", ;") ||
            tokens_.is_any(brace - 1, "struct class union"));
  }

  void note(Index i) {
    if (tokens_.is_any(i, "* &")) {
      indirect_ = true;
      current_.is_const = current_.is_arithmetic = false;
      current_.is_reference = tokens_.is(i, "&");
    } else if (tokens_.is(i, "const")) {
      current_.is_const = true;
      const_type_ |= !indirect_;
    } else if (tokens_.is_identifier(i) &&
               !(tokens_.is(i + 1, "(") && opens_specifier(tokens_, i + 1))) {
      if (result_.declarators.empty()) result_.specifiers.push_back(tokens_[i].text);
      if (is_arithmetic(tokens_, i)) current_.is_arithmetic = arithmetic_type_ = true;
      current_.name = i;
    }
  }

  /// The token after the class of a pointer to a member, if one starts at `i`.
  Index after_class(Index i) const {
    while (tokens_.is_identifier(i) && tokens_.is(i + 1, "::")) i += 2;
    return i;
  }

  /// Whether the parentheses hold the name: `(*name)`, `(*name[4])`, `(Class::*name)`, `(name)[4]`.
  bool opens_nested(Index open) const {
    const Index after = tokens_.skip(open);
    if (tokens_.is_any(after_class(open + 1), "* &")) return tokens_.is_any(after, "( [ =");
    return after == open + 3 && tokens_.is_any(after, "[ =") &&
           !tokens_.is_any(after + 1, "[ delete default");
  }

  /// False for `(*function(int))`.
  bool read_nested(Index open) {
    Index i = after_class(open + 1);
    for (; tokens_.is_any(i, "( * & const volatile __restrict __restrict__"); ++i) note(i);
    current_.name = i;
    return tokens_.is_identifier(i) && !tokens_.is_any(i + 1, "( <") && !tokens_.is(i, "operator");
  }

  bool read_parentheses(Index open) {
    if (!tokens_.opens(open) || !tokens_.is_any(tokens_.skip(open), ", ;")) return false;
    const Parentheses kind = in_block_ ? Parentheses::arguments : classify(tokens_, open);
    if (kind == Parentheses::parameters) return false;
    current_.may_be_function = kind == Parentheses::either;
    return read_initializer(open);
  }

  /// A comma ends it unless it parts a template's arguments, which a later `>` shows.
  bool read_initializer(Index first) {
    current_.initializer = first;
    Index depth = 0;
    for (Index i = first; !ends_statement(i); i = tokens_.skip(i)) {
      if (tokens_.is(i, "<") && tokens_.is_identifier(i - 1)) ++depth;
      if (tokens_.is(i, ">") && depth > 0) {
        if (--depth == 0) current_.end = no_token;
      }
      if (tokens_.is_any(i, ", ;") && current_.end == no_token) current_.end = i;
      const bool next_initializer = tokens_.is(i, "=") && current_.end != no_token;
      if (tokens_.is(i, ";") || (tokens_.is(i, ",") && depth == 0) || next_initializer) return true;
    }
    return false;
  }

  const Tokens& tokens_;
  const bool in_block_;
  VariableDeclaration result_;
  Declarator current_;
  bool const_type_ = false;
  bool arithmetic_type_ = false;
  bool indirect_ = false;
};

}  // namespace

bool VariableDeclaration::has(std::string_view specifier) const {
  return std::ranges::find(specifiers, specifier) != specifiers.end();
}

std::optional<VariableDeclaration> parse_variables(const Tokens& tokens, Index first,
                                                   bool in_block) {
  return VariableParser(tokens, in_block).run(first);
}

}  // namespace belfry::cli::driver
