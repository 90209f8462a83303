// A kernel names itself from inside its body, the only place that is instantiated with a template.
// One whose head is not understood stays unregistered, so a launch by its address is refused.
#include "src/cli/cc/kernel_entries.hpp"

#include <fmt/core.h>

#include <algorithm>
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

/// Whether a parameter has the name of one of the tokens, which then means it in the body.
bool hides_any(const Tokens& tokens, const ParameterList& list, Index first, Index end) {
  for (Index i = first; i < end; ++i) {
    const auto hides = [&](const Parameter& other) {
      return tokens.is(other.name, tokens[i].text);
    };
    if (!tokens.is_any(i - 1, ":: .") && std::ranges::any_of(list.parameters, hides)) return true;
  }
  return false;
}

// In the body, since a bound may hold `warpSize`, which is no constant here.
std::string bounds_check(const Tokens& tokens, Index first, Index body, const ParameterList& list) {
  for (Index i = first; i < body; ++i) {
    if (!tokens.is(i, bounds_marker)) continue;
    const Index close = tokens[i + 1].partner;
    if (close <= i + 2 || hides_any(tokens, list, i + 2, close)) break;
    return fmt::format(" ::belfry::hal::executor::require_launch_bounds(__func__, {});",
                       spell(tokens, i + 2, close));
  }
  return {};
}

std::string entry(const Tokens& tokens, const StatementWalk& walk, const TemplateHeads& heads,
                  const KernelName& name, const ParameterList& list, Edits& edits) {
  bool hidden = false;
  for (const Parameter& parameter : list.parameters) {
    const bool is_spelt = parameter.name == no_token;
    if (is_spelt && hides_any(tokens, list, parameter.first, parameter.end)) return {};
    for (Index i = parameter.first; i < parameter.end; ++i) {
      hidden |= name.first == name.word && tokens.is(i, tokens[name.word].text);
      if (is_spelt && tokens.is(i, "auto")) return {};
    }
  }
  if (hidden && walk.scope() != StatementWalk::Scope::name_space) return {};

  std::string kernel = hidden ? walk.namespace_prefix() : "";
  kernel += spell(tokens, name.first, name.end);
  if (heads.lists.size() > name.class_templates && name.word + 1 == name.end) {
    kernel += forward_parameters(tokens, heads.lists.back(), edits);
  }
  return fmt::format(" static_cast<void>(&::belfry::hal::executor::KernelEntry<{}, &{} >::add);",
                     signature(tokens, list), kernel);
}

void register_kernel(const Tokens& tokens, const StatementWalk& walk, Edits& edits) {
  const auto heads = parse_template_heads(tokens, walk.statement());
  const auto name = heads ? find_name(tokens, heads->end) : std::nullopt;
  const auto list = name ? parse_parameters(tokens, name->end) : std::nullopt;
  if (!heads || !name || !list) return;
  const Index body = find_body(tokens, list->close);
  if (body == no_token || !tokens.opens(body)) return;

  // The body stays a block of its own, as `#pragma clang fp` and `__label__` must start one.
  edits.insert_before(tokens[body].text, "{" + entry(tokens, walk, *heads, *name, *list, edits) +
                                             bounds_check(tokens, heads->end, body, *list));
  edits.replace(tokens[tokens[body].partner].text, "}}");
}

}  // namespace

void register_kernels(const Tokens& tokens, Edits& edits) {
  for (StatementWalk walk(tokens); walk.next();) {
    if (tokens.is(walk.token(), kernel_marker) && walk.claim_statement()) {
      register_kernel(tokens, walk, edits);
    } else if (tokens.is(walk.token(), bounds_marker)) {
      // An empty attribute is left.
      for (Index i = walk.token(); i < tokens.skip(walk.token() + 1); ++i) {
        edits.blank(tokens[i].text);
      }
    }
  }
}

}  // namespace belfry::cli::driver
