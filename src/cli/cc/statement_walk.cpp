#include "src/cli/cc/statement_walk.hpp"

namespace belfry::cli::driver {

// A token is seen in the state that the tokens before it have left.
bool StatementWalk::next() {
  if (tokens_.opens(at_)) {
    enter();
  } else if (tokens_.closes(at_)) {
    leave();
  } else {
    note_word_or_sign();
  }
  return ++at_ < tokens_.size();
}

void StatementWalk::enter() {
  Level inner = levels_.back();
  Statement& head = levels_.back().statement;
  inner.open = at_;
  inner.statement = {.first = at_ + 1};
  if (!tokens_.is(at_, "{")) {
    inner.scope = Scope::brackets;
    head.has_captures |= opens_captures(tokens_, at_);
    if (tokens_.is(at_, "(") && head.class_head_depth == 0 && !opens_specifier(tokens_, at_)) {
      head.class_head_depth = -1;
    }
  } else if (head.namespace_keyword != no_token) {
    inner.name_space = open_namespace(head.namespace_keyword);
  } else if (head.class_head_depth >= 0) {
    inner.scope = Scope::members;
  } else if (!tokens_.is(at_ - 2, "extern") || tokens_[at_ - 1].kind != TokenKind::literal) {
    inner.scope = Scope::block;
    inner.device_code |= head.marked;
    inner.in_lambda |= head.has_captures;
  }
  levels_.push_back(inner);
}

void StatementWalk::leave() {
  levels_.pop_back();
  if (!tokens_.is(at_, "}")) return;
  Statement& statement = levels_.back().statement;
  // The body of a constructor is still to come after `member{value}`.
  const bool goes_on =
      statement.marked && scope() != Scope::brackets && tokens_.is_any(at_ + 1, ", {");
  if (!goes_on) statement = {.first = at_ + 1};
}

void StatementWalk::note_word_or_sign() {
  Statement& statement = levels_.back().statement;
  const std::string_view text = tokens_[at_].text;
  // A template's default argument may be a conditional expression.
  const bool ends_label = text == ":" && statement.class_head_depth < 0 && !statement.marked &&
                          !tokens_.is(statement.first, "template");
  if (text == ";" || ends_label) {
    statement = {.first = at_ + 1};
  } else if (text == kernel_marker || text == device_marker) {
    statement.marked = true;
  } else if (text == "namespace") {
    statement.namespace_keyword = at_;
  } else if (statement.class_head_depth >= 0) {
    if (text == "<") ++statement.class_head_depth;
    if (text == ">" || (text == "=" && statement.class_head_depth == 0)) {
      --statement.class_head_depth;
    }
  } else if (text == "struct" || text == "class" || text == "union") {
    statement.class_head_depth = 0;
  }
}

std::size_t StatementWalk::open_namespace(Index keyword) {
  const std::size_t outer = namespace_number();
  std::size_t number = outer;
  for (Index i = keyword + 1; i < at_; i = tokens_.skip(i)) {
    if (tokens_.is_identifier(i) && !tokens_.is(i, "inline") && !tokens_.is(i + 1, "(")) {
      number = child_namespace(number, tokens_[i].text);
    }
  }
  return number != outer ? number : child_namespace(outer, "");
}

std::size_t StatementWalk::child_namespace(std::size_t parent, std::string_view name) {
  const auto [entry, added] = namespace_numbers_.try_emplace({name, parent}, namespaces_.size());
  if (added) namespaces_.push_back({parent, name});
  return entry->second;
}

std::string StatementWalk::namespace_prefix() const {
  std::string prefix;
  for (std::size_t i = namespace_number(); i != 0; i = namespaces_[i].parent) {
    if (!namespaces_[i].name.empty()) prefix.insert(0, std::string(namespaces_[i].name) + "::");
  }
  return "::" + prefix;
}

bool StatementWalk::is_namespace_name(std::string_view name) const {
  const auto found = namespace_numbers_.lower_bound({name, 0});
  return found != namespace_numbers_.end() && found->first.first == name;
}

bool opens_captures(const Tokens& tokens, Index open) {
  return tokens.is(open, "[") && !tokens.is(open + 1, "[") && !tokens.is_name(open - 1) &&
         !tokens.is_any(open - 1, ") ] [ > & delete") &&
         tokens[open - 1].kind != TokenKind::literal;
}

bool opens_specifier(const Tokens& tokens, Index open) {
  return tokens.is_any(open - 1,
                       "__attribute__ __attribute alignas decltype __decltype typeof __typeof__ "
                       "__typeof explicit requires asm __asm__ __asm");
}

bool is_arithmetic(const Tokens& tokens, Index word) {
  return tokens.is_any(word,
                       "bool char wchar_t char8_t char16_t char32_t short int long signed unsigned "
                       "float double size_t int8_t int16_t int32_t uint8_t uint16_t uint32_t "
                       "int64_t uint64_t");
}

std::string spell(const Tokens& tokens, Index first, Index end) {
  std::string text;
  for (Index i = first; i < end; ++i) {
    if (tokens[i].text.find('\n') != std::string_view::npos) return {};
    if (i > first && tokens[i - 1].text.end() != tokens[i].text.begin()) text += ' ';
    text += tokens[i].text;
  }
  return text;
}

}  // namespace belfry::cli::driver
