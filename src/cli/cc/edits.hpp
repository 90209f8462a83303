#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace belfry::cli::driver {

/// Changes to a text, gathered in any order. Places are views into that text. Nothing is moved, so
/// while no new text holds a newline, every token keeps its line and its system-header mark.
class Edits {
 public:
  explicit Edits(std::string_view source) : source_(source) {}

  /// Ahead of everything else that is inserted at `place`.
  void prepend(std::string_view place, std::string text);
  void insert_before(std::string_view place, std::string text);
  void insert_after(std::string_view place, std::string text);
  /// After `place` and all else that is inserted after it, but before what goes before the next.
  void insert_between(std::string_view place, std::string text);
  /// Of replacements that overlap, the first holds.
  void replace(std::string_view place, std::string text);
  /// Overwrites with spaces, which keeps the columns of the rest of the line.
  void blank(std::string_view place);

  std::string apply();

 private:
  /// The order of edits at one offset, where one token ends and the next begins.
  enum class Rank : std::uint8_t { first, after_previous, between, before_next, replacement };

  struct Edit {
    std::size_t offset;
    Rank rank;
    std::size_t length;
    std::string text;
  };

  std::size_t offset_of(std::string_view place) const { return place.data() - source_.data(); }

  std::string_view source_;
  std::vector<Edit> edits_;
};

}  // namespace belfry::cli::driver
