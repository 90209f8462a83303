#include "src/cli/cc/parameters.hpp"

#include <fmt/core.h>

#include <set>
#include <string_view>

namespace belfry::cli::driver {
namespace {

constexpr std::string_view builtin_types =
    "void bool char wchar_t char8_t char16_t char32_t short int long signed unsigned float double "
    "auto __int128 _Float16 __bf16 __fp16";
constexpr std::string_view adornments =
    "const volatile __restrict __restrict__ struct union enum register";

/// A name is the last word of a parameter, has a type before it, and is not qualified.
void find_name(const Tokens& tokens, Parameter& parameter) {
  bool has_type = false;
  Index depth = 0;
  for (Index i = parameter.first; i < parameter.end; i = tokens.skip(i)) {
    if (tokens.is(i, "<")) {
      ++depth;
      parameter.name = no_token;
    } else if (depth > 0) {
      if (tokens.is(i, ">")) --depth;
    } else if (tokens.is(i, "...")) {
      parameter.is_pack = true;
    } else if (tokens.is(i, "::")) {
      parameter.name = no_token;
    } else if (tokens.is_any(i, "__attribute__ __attribute")) {
      continue;
    } else if (tokens.is_identifier(i) && !tokens.is_any(i, adornments)) {
      const bool is_keyword =
          tokens.is_any(i, builtin_types) || tokens.is_any(i, "class typename decltype noexcept");
      const bool is_qualified = tokens.is_any(i - 1, ":: template");
      parameter.name = has_type && !is_keyword && !is_qualified ? i : no_token;
      has_type = true;
    }
  }
}

}  // namespace

std::optional<ParameterList> parse_parameters(const Tokens& tokens, Index open) {
  const bool angled = tokens.is(open, "<");
  ParameterList list;
  // The names of earlier parameters, after which `<` compares.
  std::set<std::string_view> values;
  Parameter parameter{.first = open + 1};
  Index depth = 0;
  for (Index i = open + 1; i < tokens.size() && !tokens.is(i, ";"); i = tokens.skip(i)) {
    const bool last = depth == 0 && (angled ? tokens.is(i, ">") : i == tokens[open].partner);
    if (last || (depth == 0 && tokens.is(i, ","))) {
      if (parameter.end == no_token) parameter.end = i;
      find_name(tokens, parameter);
      if (!tokens.is(parameter.first, "template")) values.insert(tokens[parameter.name].text);
      if (parameter.first < parameter.end) list.parameters.push_back(parameter);
      parameter = {.first = i + 1};
      list.close = i;
      if (last) return list;
    } else if (tokens.closes(i)) {
      break;
    } else if (tokens.is(i, "<")) {
      if (tokens.is_identifier(i - 1) && !values.contains(tokens[i - 1].text)) ++depth;
    } else if (tokens.is(i, ">")) {
      if (depth > 0) --depth;
    } else if (tokens.is(i, "=") && depth == 0 && parameter.end == no_token) {
      parameter.end = i;
    }
  }
  return std::nullopt;
}

std::optional<TemplateHeads> parse_template_heads(const Tokens& tokens, Index first) {
  TemplateHeads heads{.lists = {}, .end = first};
  while (tokens.is(heads.end, "template") && tokens.is(heads.end + 1, "<")) {
    std::optional<ParameterList> list = parse_parameters(tokens, heads.end + 1);
    if (!list) return std::nullopt;
    heads.end = list->close + 1;
    heads.lists.push_back(std::move(*list));
  }
  return heads;
}

std::string name_of(const Tokens& tokens, const Parameter& parameter) {
  if (parameter.name != no_token) return std::string(tokens[parameter.name].text);
  return fmt::format("belfry_parameter_{}", parameter.first);
}

std::string forward_parameters(const Tokens& tokens, const ParameterList& list, Edits& edits) {
  std::string text = "<";
  for (const Parameter& parameter : list.parameters) {
    const std::string name = name_of(tokens, parameter);
    if (parameter.name == no_token)
      edits.insert_before(tokens[parameter.end].text, " " + name + " ");
    text += (text.size() > 1 ? ", " : "") + name;
    if (parameter.is_pack) return text + "...>";
  }
  return text + ">";
}

}  // namespace belfry::cli::driver
