// The parameter lists of templates and functions.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/cli/cc/edits.hpp"
#include "src/cli/cc/tokens.hpp"

namespace belfry::cli::driver {

struct Parameter {
  Index first = no_token;
  /// Where its default starts, or else the token after it.
  Index end = no_token;
  /// no_token if it has none, or has it inside parentheses.
  Index name = no_token;
  bool is_pack = false;
};

struct ParameterList {
  std::vector<Parameter> parameters;
  /// The `)` or `>`.
  Index close = no_token;
};

/// Reads the list that the `(` or `<` at `open` starts. Nothing if its angle brackets do not pair.
std::optional<ParameterList> parse_parameters(const Tokens& tokens, Index open);

/// The `template <...>` that start a declaration.
struct TemplateHeads {
  std::vector<ParameterList> lists;
  /// The first token after them.
  Index end = no_token;
};

std::optional<TemplateHeads> parse_template_heads(const Tokens& tokens, Index first);

/// The name of a template's parameter, or the one that forward_parameters() gives it.
std::string name_of(const Tokens& tokens, const Parameter& parameter);

/// `<T, N>` for a template's own parameters, up to its first pack, which would swallow the rest.
/// Gives a name to each that lacks one.
std::string forward_parameters(const Tokens& tokens, const ParameterList& list, Edits& edits);

}  // namespace belfry::cli::driver
