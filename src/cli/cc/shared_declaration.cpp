#include "src/cli/cc/shared_declaration.hpp"

namespace belfry::cli::driver {
namespace {

constexpr std::string_view attribute_keywords = "alignas __attribute__ __attribute";
constexpr std::string_view qualifiers = "const volatile __restrict __restrict__";

Index declaration_start(const Tokens& tokens, Index marker) {
  Index i = marker - 1;
  while (i >= 0 && !tokens.is_any(i, "; { } :")) {
    if (tokens.is(i, "template")) {
      tokens.fail(marker,
                  "a __shared__ variable template is not supported on the CPU; declare the "
                  "variable in a function template");
    }
    if (tokens.is(i, ">")) {
      i = tokens.template_start(i, 0);
    } else if (tokens.closes(i) && !tokens.is_any(tokens[i].partner - 1, "if for while switch")) {
      i = tokens[i].partner;
    } else if (!tokens.is_name(i) && !tokens.is(i, "::") && !tokens.is(i - 1, "extern")) {
      i = no_token;
    }
    if (i == no_token) {
      tokens.fail(marker,
                  "__shared__ must be part of a declaration that stands alone in a block or a "
                  "namespace");
    }
    --i;
  }
  return i + 1;
}

/// The name in a declarator such as `(*name)` or `(*name[4])`, or no_token if `open` starts
/// something else.
Index parenthesised_name(const Tokens& tokens, Index open) {
  if (!tokens.is(open, "(") || !tokens.is(open + 1, "*")) return no_token;
  Index i = open;
  while (tokens.is_any(i, "( *") || tokens.is_any(i, qualifiers)) ++i;
  return tokens.is_identifier(i) ? i : no_token;
}

}  // namespace

SharedDeclaration parse_shared_declaration(const Tokens& tokens, Index marker) {
  SharedDeclaration result;
  result.first = declaration_start(tokens, marker);
  std::vector<Index> attributes;
  Index name = no_token;
  Index templates_open = 0;
  bool has_type = false;

  for (Index i = result.first; result.semicolon == no_token; i = tokens.skip(i)) {
    if (i >= tokens.size() || tokens.closes(i) || (tokens.is(i, ";") && templates_open > 0)) {
      tokens.fail(marker, "cannot find the end of this __shared__ declaration; is a ';' missing?");
    }
    if (tokens.is(i, "<")) {
      ++templates_open;
    } else if (templates_open > 0) {
      if (tokens.is(i, ">")) --templates_open;
    } else if (tokens.is_any(i, "extern static inline __belfry_device__") ||
               tokens.is(i, shared_marker) || tokens[i].kind == TokenKind::literal) {
      result.dynamic = result.dynamic || tokens.is(i, "extern");
      result.dropped.push_back(i);
    } else if (tokens.is_any(i, attribute_keywords) ||
               (tokens.is(i, "[") && tokens.is(i + 1, "["))) {
      attributes.push_back(i);
      if (tokens.is_identifier(i) && tokens.opens(i + 1)) attributes.push_back(++i);
    } else if (tokens.is(i, "=") || (tokens.is(i, "{") && tokens.is_any(tokens.skip(i), ", ;"))) {
      tokens.fail(i,
                  "a __shared__ variable needs a name and cannot have an initializer; assign to "
                  "it in the kernel");
    } else if (tokens.is_any(i, ", ;")) {
      if (name == no_token) tokens.fail(i, "expected a type and a name after __shared__");
      result.names.push_back(name);
      name = no_token;
      if (tokens.is(i, ";")) result.semicolon = i;
    } else if (const Index inner = parenthesised_name(tokens, i);
               inner != no_token && !tokens.is_any(i - 1, "decltype __typeof__")) {
      name = inner;
    } else if (tokens.is_identifier(i) && !tokens.is_any(i, qualifiers)) {
      if (has_type) name = i;
      has_type = true;
    }
  }

  // The executor aligns dynamic shared memory for any use.
  if (result.dynamic) {
    for (const Index start : attributes) {
      for (Index i = start; i < tokens.skip(start); ++i) result.dropped.push_back(i);
    }
  }
  return result;
}

}  // namespace belfry::cli::driver
