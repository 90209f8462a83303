#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace belfry::cli::driver {

/// A position in Tokens. Signed, because scans run off both ends.
using Index = std::ptrdiff_t;
inline constexpr Index no_token = -1;

enum class TokenKind : std::uint8_t { none, identifier, literal, punctuator };

struct Token {
  /// Points into the source. Every `>` is a token of its own, as each may close a template.
  std::string_view text;
  TokenKind kind = TokenKind::none;
  /// Index in Tokens::files().
  std::uint32_t file = 0;
  std::uint32_t line = 0;
  /// The other bracket of a pair of (), [] or {}.
  Index partner = no_token;
};

struct SourceFile {
  std::string path;
  bool system_header = false;
};

/// C++ text as tokens, each with the file and line that the line markers give it. Comments and
/// directives are not tokens. Any bytes are accepted.
class Tokens {
 public:
  /// `source` must outlive this. `path` names it until the first line marker.
  Tokens(std::string_view source, std::string_view path);

  /// Out of range gives an empty token.
  const Token& operator[](Index i) const { return i >= 0 && i < size() ? tokens_[i] : none_; }
  Index size() const { return static_cast<Index>(tokens_.size()); }
  const std::vector<SourceFile>& files() const { return files_; }
  /// For each of files(), whether it is inside one of the directories.
  std::vector<bool> files_in(const std::vector<std::string>& directories) const;
  const std::vector<std::string_view>& pragmas() const { return pragmas_; }

  bool is(Index i, std::string_view text) const { return (*this)[i].text == text; }
  /// `words` is separated by spaces.
  bool is_any(Index i, std::string_view words) const;
  bool is_identifier(Index i) const { return (*this)[i].kind == TokenKind::identifier; }
  /// An identifier, other than a keyword that an expression or a condition follows.
  bool is_name(Index i) const;
  bool opens(Index i) const { return (*this)[i].partner > i && i >= 0; }
  bool closes(Index i) const { return (*this)[i].partner != no_token && (*this)[i].partner < i; }
  /// The token after `i`, or after the group that `i` opens.
  Index skip(Index i) const { return (opens(i) ? (*this)[i].partner : i) + 1; }
  /// The `<` that pairs with the `>` at `close` and is not before `floor`, or no_token.
  Index template_start(Index close, Index floor) const;

  /// Throws Error with `message`, after the file and line of token `i`.
  [[noreturn]] void fail(Index i, std::string_view message) const;

 private:
  class Lexer;

  std::vector<Token> tokens_;
  std::vector<SourceFile> files_;
  std::vector<std::string_view> pragmas_;
  Token none_;
};

}  // namespace belfry::cli::driver
