// A kernel names itself from inside its body, the only place that is instantiated with a template.
// One whose head is not understood stays unregistered, so a launch by its address is refused.
#include "src/cli/cc/kernel_entries.hpp"

#include <fmt/core.h>

#include <optional>
#include <string>

#include "src/cli/cc/parameters.hpp"
#include "src/cli/cc/statement_walk.hpp"

namespace belfry::cli::driver {
namespace {

/// `a::b<T>::kernel<int>`, as a definition spells it.
struct KernelName {
  Index first = no_token;
  Index word = no_token;
  /// The `(` of the parameters.
  Index end = no_token;
  /// The qualifiers that are class templates, each of which takes one `template <...>`.
  std::size_t class_templates = 0;
};

/// The `(` of the parameters of the function whose specifiers start at `i`, or no_token.
Index find_parameters(const Tokens& tokens, Index i) {
  for (Index depth = 0; i < tokens.size() && !tokens.closes(i); i = tokens.skip(i)) {
    if (tokens.is_any(i, "; { friend")) break;
    if (tokens.is(i, "<") && tokens.is_identifier(i - 1)) ++depth;
    if (tokens.is(i, ">") && depth > 0) --depth;
    if (depth == 0 && tokens.is(i, "(") && !opens_specifier(tokens, i)) return i;
  }
  return no_token;
}

std::optional<KernelName> find_name(const Tokens& tokens, Index floor) {
  KernelName name{.end = find_parameters(tokens, floor)};
  for (Index i = name.end - 1; i >= floor; i -= 2) {
    if (tokens.is(i, ">")) {
      if (name.word != no_token) ++name.class_templates;
      i = tokens.template_start(i, floor) - 1;
    }
    if (!tokens.is_identifier(i) || tokens.is(i, "void")) break;
    if (name.word == no_token) name.word = i;
    name.first = i;
    if (!tokens.is(i - 1, "::")) break;
  }
  if (name.word == no_token) return std::nullopt;
  return name;
}

/// The `{` after the `)` at `close`, or no_token if this only declares the function.
Index find_body(const Tokens& tokens, Index close) {
  for (Index i = close + 1; i < tokens.size() && !tokens.closes(i); i = tokens.skip(i)) {
    if (tokens.is(i, ";")) break;
    const bool of_constraint = tokens.is(i - 1, "requires") || tokens.is(tokens.skip(i), "{");
    if (tokens.is(i, "{") && !of_constraint) return i;
  }
  return no_token;
}

// decltype, because in the body a parameter's name may hide the type of an earlier one.
std::string signature(const Tokens& tokens, const ParameterList& list) {
  std::string text;
  for (const Parameter& parameter : list.parameters) {
    if (!text.empty()) text += ", ";
    text += parameter.name == no_token ? spell(tokens, parameter.first, parameter.end)
                                       : fmt::format("decltype({}){}", tokens[parameter.name].text,
                                                     parameter.is_pack ? "..." : "");
  }
  return "void(" + text + ")";
}

void register_kernel(const Tokens& tokens, const StatementWalk& walk, Edits& edits) {
  const auto heads = parse_template_heads(tokens, walk.statement());
  const auto name = heads ? find_name(tokens, heads->end) : std::nullopt;
  const auto list = name ? parse_parameters(tokens, name->end) : std::nullopt;
  if (!heads || !name || !list) return;
  const Index body = find_body(tokens, list->close);
  if (body == no_token) return;

  bool hidden = false;
  for (const Parameter& parameter : list->parameters) {
    for (Index i = parameter.first; i < parameter.end; ++i) {
      hidden |= name->first == name->word && tokens.is(i, tokens[name->word].text);
      // The type of an unnamed `auto` parameter cannot be spelt.
      if (parameter.name == no_token && tokens.is(i, "auto")) return;
    }
  }
  if (hidden && walk.scope() != StatementWalk::Scope::name_space) return;

  std::string kernel = hidden ? walk.namespace_prefix() : "";
  kernel += spell(tokens, name->first, name->end);
  if (heads->lists.size() > name->class_templates && name->word + 1 == name->end) {
    kernel += forward_parameters(tokens, heads->lists.back(), edits);
  }
  edits.insert_after(
      tokens[body].text,
      fmt::format(" static_cast<void>(&::belfry::hal::executor::KernelEntry<{}, &{} >::add);",
                  signature(tokens, *list), kernel));
}

}  // namespace

void register_kernels(const Tokens& tokens, Edits& edits) {
  for (StatementWalk walk(tokens); walk.next();) {
    if (tokens.is(walk.token(), kernel_marker) && walk.claim_statement()) {
      register_kernel(tokens, walk, edits);
    }
  }
}

}  // namespace belfry::cli::driver
