#include "src/cli/cc/type_names.hpp"

#include "src/cli/cc/statement_walk.hpp"

namespace belfry::cli::driver {

TypeNames::TypeNames(const Tokens& tokens) : tokens_(tokens) {
  Index typedef_end = no_token;
  for (Index i = 0; i < tokens.size(); ++i) {
    if (tokens.is_any(i, "struct class union enum using")) {
      add_class(i);
    } else if (i > typedef_end && tokens.is(i, "typedef")) {
      typedef_end = add_typedef(i);
    }
  }
}

void TypeNames::add_class(Index key) {
  Index i = key + 1;
  while (tokens_.is_any(i, "[ ( ...") || opens_specifier(tokens_, i + 1)) i = tokens_.skip(i);
  // A template's parameter is gone when its declaration ends.
  const bool is_parameter = tokens_.is(key, "class") && tokens_.is_any(key - 1, "< ,");
  if (!is_parameter) names_.insert(tokens_[i].text);
}

// Takes too many words, which costs only a refusal.
Index TypeNames::add_typedef(Index keyword) {
  Index i = keyword;
  for (; i < tokens_.size() && !tokens_.is(i, ";"); ++i) {
    if (tokens_.is_any(i, "{ [") && tokens_.opens(i)) i = tokens_[i].partner;
    if (!tokens_.is(i - 1, "::")) names_.insert(tokens_[i].text);
  }
  return i;
}

bool TypeNames::is_type(Index word, const TemplateHeads& heads) const {
  const std::string_view name = tokens_[word].text;
  for (const ParameterList& list : heads.lists) {
    for (const Parameter& parameter : list.parameters) {
      // Any other word before the name may be a concept, so the answer errs towards a type.
      if (tokens_[parameter.name].text == name) return !is_arithmetic(tokens_, parameter.name - 1);
    }
  }
  // The compiler's own types are declared nowhere.
  return names_.contains(name) || name.starts_with('_') || is_arithmetic(tokens_, word) ||
         tokens_.is_any(word,
                        "void auto typename decltype typeof volatile struct class union enum");
}

bool TypeNames::holds_arguments(Index open, const TemplateHeads& heads) const {
  const auto list = parse_parameters(tokens_, open);
  if (!list) return false;
  for (const Parameter& parameter : list->parameters) {
    // Past the qualified name that it starts with.
    Index word = no_token;
    Index i = parameter.first;
    for (Index depth = 0; i < parameter.end; i = tokens_.skip(i)) {
      if (tokens_.is(i, "<")) {
        ++depth;
      } else if (depth > 0) {
        if (tokens_.is(i, ">")) --depth;
      } else if (tokens_.is_identifier(i) && (word == no_token || tokens_.is(i - 1, "::"))) {
        word = i;
      } else if (!tokens_.is(i, "::")) {
        break;
      }
    }
    if (word == no_token) continue;
    const bool constructs =
        tokens_.is(i, "{") || (tokens_.is(i, "(") && tokens_[i + 1].kind == TokenKind::literal &&
                               !opens_specifier(tokens_, i));
    const bool constrains = tokens_.is(i, "auto");
    if (constructs || (!constrains && !is_type(word, heads))) return true;
  }
  return false;
}

}  // namespace belfry::cli::driver
