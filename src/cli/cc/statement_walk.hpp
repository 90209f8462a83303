// A walk over the tokens that knows the scope and the start of the statement at each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "src/cli/cc/tokens.hpp"

namespace belfry::cli::driver {

// What <hip/hip_runtime.h> turns HIP's qualifiers into under `belfry cc`.
inline constexpr std::string_view kernel_marker = "__belfry_global__";
inline constexpr std::string_view device_marker = "__belfry_device__";
inline constexpr std::string_view constant_marker = "__belfry_constant__";
inline constexpr std::string_view managed_marker = "__belfry_managed__";
/// It stands in an `__attribute__`, which every pass knows how to skip.
inline constexpr std::string_view bounds_marker = "__belfry_launch_bounds__";

class StatementWalk {
 public:
  enum class Scope : std::uint8_t { name_space, members, block, brackets };

  explicit StatementWalk(const Tokens& tokens) : tokens_(tokens) {}

  /// Moves to the next token. False at the end.
  bool next();

  Index token() const { return at_; }
  Scope scope() const { return levels_.back().scope; }
  /// The first token of the declaration or statement, after any label.
  Index statement() const { return levels_.back().statement.first; }
  /// True only the first time that it is asked in a statement.
  bool claim_statement() { return !std::exchange(levels_.back().statement.claimed, true); }
  /// Inside the body of a function or lambda that is marked `__global__` or `__device__`.
  bool in_device_code() const { return levels_.back().device_code; }
  bool in_lambda() const { return levels_.back().in_lambda; }
  /// The bracket that opens the scope, or no_token.
  Index scope_start() const { return levels_.back().open; }

  /// The same number wherever the innermost namespace is reopened.
  std::size_t namespace_number() const { return levels_.back().name_space; }
  /// Such as `::a::b::`.
  std::string namespace_prefix() const;
  bool is_namespace_name(std::string_view name) const;

 private:
  struct Statement {
    Index first = 0;
    Index namespace_keyword = no_token;
    /// The `<` that are open in the head of a class. Negative: this is no such head.
    Index class_head_depth = -1;
    bool marked = false;
    bool has_captures = false;
    bool claimed = false;
  };
  struct Level {
    Scope scope = Scope::name_space;
    Index open = no_token;
    std::size_t name_space = 0;
    bool device_code = false;
    bool in_lambda = false;
    Statement statement{};
  };
  struct Namespace {
    std::size_t parent;
    std::string_view name;
  };

  void enter();
  void leave();
  void note_word_or_sign();
  std::size_t open_namespace(Index keyword);
  std::size_t child_namespace(std::size_t parent, std::string_view name);

  const Tokens& tokens_;
  Index at_ = -1;
  std::vector<Level> levels_{Level{}};
  std::vector<Namespace> namespaces_{Namespace{}};
  std::map<std::pair<std::string_view, std::size_t>, std::size_t> namespace_numbers_;
};

/// Whether token `open` is the `[` that starts a lambda.
bool opens_captures(const Tokens& tokens, Index open);

/// Whether the `(` at `open` belongs to an attribute or a specifier, and so to no declarator.
bool opens_specifier(const Tokens& tokens, Index open);

/// Whether the word is that of a number type, built in or from <cstdint>.
bool is_arithmetic(const Tokens& tokens, Index word);

/// Tokens `first` to `end` - 1 on one line. Empty if one of them spans lines.
std::string spell(const Tokens& tokens, Index first, Index end);

}  // namespace belfry::cli::driver
