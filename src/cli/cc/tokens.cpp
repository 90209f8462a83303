#include "src/cli/cc/tokens.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include <belfry/hal/base/error.hpp>

namespace belfry::cli::driver {
namespace {

constexpr std::size_t longest_raw_delimiter = 16;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_octal(char c) { return c >= '0' && c <= '7'; }
bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\v'; }

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) >= 0x80;
}

std::string_view trim_front(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  return text;
}

/// Takes the quoted file name off the front of a line marker. g++ escapes only quotes and
/// backslashes; clang also writes other bytes in octal.
std::string take_file_name(std::string_view& text) {
  std::string name;
  std::size_t i = 1;
  for (; i < text.size() && text[i] != '"'; ++i) {
    if (text[i] != '\\' || i + 1 == text.size()) {
      name += text[i];
    } else if (i + 3 < text.size() && std::ranges::all_of(text.substr(i + 1, 3), is_octal)) {
      name +=
          static_cast<char>((text[i + 1] - '0') * 64 + (text[i + 2] - '0') * 8 + text[i + 3] - '0');
      i += 3;
    } else {
      name += text[++i];
    }
  }
  text.remove_prefix(std::min(i + 1, text.size()));
  return name;
}

}  // namespace

class Tokens::Lexer {
 public:
  Lexer(std::string_view source, Tokens& out) : source_(source), out_(out) {}

  void run() {
    bool line_start = true;
    while (position_ < source_.size()) {
      const char c = source_[position_];
      if (c == '\n' || is_blank(c)) {
        line_start = line_start || c == '\n';
        advance_to(position_ + 1);
      } else if (c == '/' && at(position_ + 1) == '/') {
        advance_to(line_end());
      } else if (c == '/' && at(position_ + 1) == '*') {
        advance_to(end_of("*/", position_ + 2));
      } else if (c == '#' && line_start) {
        directive();
      } else {
        line_start = false;
        token();
      }
    }
  }

 private:
  char at(std::size_t i) const { return i < source_.size() ? source_[i] : '\n'; }

  void advance_to(std::size_t end) {
    for (; position_ < end; ++position_) line_ += source_[position_] == '\n' ? 1 : 0;
  }

  std::size_t end_of(std::string_view closer, std::size_t from) const {
    const std::size_t found = source_.find(closer, from);
    return found == std::string_view::npos ? source_.size() : found + closer.size();
  }

  std::size_t line_end() const {
    std::size_t i = position_;
    while (at(i) != '\n' || (i < source_.size() && source_[i - 1] == '\\')) ++i;
    return i;
  }

  void directive() {
    const std::string_view whole = source_.substr(position_, line_end() - position_);
    advance_to(position_ + whole.size());
    std::string_view rest = trim_front(whole.substr(1));
    if (rest.starts_with("pragma")) out_.pragmas_.push_back(whole);
    if (rest.starts_with("line")) rest = trim_front(rest.substr(4));

    std::uint32_t next_line = 0;
    const auto [after, error] = std::from_chars(rest.data(), rest.data() + rest.size(), next_line);
    if (error != std::errc{}) return;
    line_ = next_line - 1;  // The marker's own newline is still to be counted.
    rest = trim_front(rest.substr(after - rest.data()));
    if (!rest.starts_with('"')) return;

    std::string path = take_file_name(rest);
    const auto [entry, added] =
        file_numbers_.try_emplace(path, static_cast<std::uint32_t>(out_.files_.size()));
    // Only the first marker counts: later ones also flag macros that came from system headers.
    if (added) out_.files_.push_back({std::move(path), rest.find('3') != std::string_view::npos});
    file_ = entry->second;
  }

  std::size_t word_end(std::size_t i) const {
    while (is_word_character(at(i))) ++i;
    return i;
  }

  std::size_t number_end() const {
    std::size_t i = position_ + 1;
    for (;; ++i) {
      const char c = at(i);
      const bool exponent_sign =
          (c == '+' || c == '-') && std::string_view("eEpP").find(at(i - 1)) != std::string::npos;
      const bool separator = c == '\'' && is_word_character(at(i + 1));
      if (!is_word_character(c) && c != '.' && !exponent_sign && !separator) return i;
    }
  }

  /// An unterminated literal ends with its line.
  std::size_t quoted_end(std::size_t quote) const {
    std::size_t i = quote + 1;
    while (at(i) != '\n' && at(i) != source_[quote]) i += at(i) == '\\' ? 2 : 1;
    return at(i) == '\n' ? std::min(i, source_.size()) : word_end(i + 1);
  }

  std::size_t raw_string_end(std::size_t quote) const {
    const std::string_view head = source_.substr(quote + 1, longest_raw_delimiter + 1);
    const std::size_t length = head.find('(');
    if (length == std::string_view::npos) return quoted_end(quote);
    return word_end(end_of(fmt::format("){}\"", head.substr(0, length)), quote + length + 2));
  }

  std::size_t punctuator_end() const {
    const std::string_view rest = source_.substr(position_);
    if (rest.starts_with("<=>") || rest.starts_with("...")) return position_ + 3;
    for (const char* pair : {"::", "->", "<<", "<=", ">=", "--", "==", "!="}) {
      if (at(position_) == pair[0] && at(position_ + 1) == pair[1]) return position_ + 2;
    }
    return position_ + 1;
  }

  void token() {
    const char c = source_[position_];
    TokenKind kind = TokenKind::literal;
    std::size_t end = 0;
    if (is_digit(c) || (c == '.' && is_digit(at(position_ + 1)))) {
      end = number_end();
    } else if (c == '"' || c == '\'') {
      end = quoted_end(position_);
    } else if (is_word_character(c)) {
      end = word_end(position_);
      const std::string_view word = source_.substr(position_, end - position_);
      if (at(end) == '"' &&
          (word == "R" || word == "LR" || word == "uR" || word == "UR" || word == "u8R")) {
        end = raw_string_end(end);
      } else {
        kind = TokenKind::identifier;
      }
    } else {
      kind = TokenKind::punctuator;
      end = punctuator_end();
    }
    out_.tokens_.push_back({source_.substr(position_, end - position_), kind, file_, line_});
    if (kind == TokenKind::punctuator) pair_bracket(c);
    advance_to(end);
  }

  void pair_bracket(char c) {
    const Index here = out_.size() - 1;
    if (c == '(' || c == '[' || c == '{') {
      open_.push_back(here);
    } else if (!open_.empty()) {
      Token& opener = out_.tokens_[open_.back()];
      const char o = opener.text.front();
      if ((o == '(' && c == ')') || (o == '[' && c == ']') || (o == '{' && c == '}')) {
        opener.partner = here;
        out_.tokens_.back().partner = open_.back();
        open_.pop_back();
      }
    }
  }

  std::string_view source_;
  Tokens& out_;
  std::size_t position_ = 0;
  std::uint32_t file_ = 0;
  std::uint32_t line_ = 1;
  std::vector<Index> open_;
  std::unordered_map<std::string, std::uint32_t> file_numbers_;
};

Tokens::Tokens(std::string_view source, std::string_view path) : files_{{std::string(path)}} {
  tokens_.reserve(source.size() / 5);
  Lexer(source, *this).run();
}

std::vector<bool> Tokens::files_in(const std::vector<std::string>& directories) const {
  std::vector<bool> inside;
  inside.reserve(files_.size());
  for (const SourceFile& file : files_) {
    inside.push_back(std::ranges::any_of(directories, [&](const std::string& folder) {
      return file.path.starts_with(folder + '/');
    }));
  }
  return inside;
}

bool Tokens::is_any(Index i, std::string_view words) const {
  const std::string_view text = (*this)[i].text;
  if (text.empty()) return false;
  for (std::size_t at = 0; (at = words.find(text, at)) != std::string_view::npos; ++at) {
    const bool starts_word = at == 0 || words[at - 1] == ' ';
    if (starts_word && std::min(words.find(' ', at), words.size()) == at + text.size()) return true;
  }
  return false;
}

bool Tokens::is_name(Index i) const {
  return is_identifier(i) &&
         !is_any(i,
                 "if else while do for switch case return throw sizeof delete co_return co_yield "
                 "co_await and or not xor bitand bitor compl not_eq __extension__");
}

Index Tokens::template_start(Index close, Index floor) const {
  Index depth = 0;
  for (Index i = close; i >= floor; --i) {
    if (closes(i)) {
      i = (*this)[i].partner;
    } else if (opens(i) || is(i, ";")) {
      break;
    } else if (is(i, ">")) {
      ++depth;
    } else if (is(i, "<") && is_identifier(i - 1) && --depth == 0) {
      return i;
    }
  }
  return no_token;
}

void Tokens::fail(Index i, std::string_view message) const {
  const Token& token = (*this)[i];
  throw Error(fmt::format("{}:{}: error: {}", files_[token.file].path, token.line, message));
}

}  // namespace belfry::cli::driver
