// Finds the numbers in one line of a dump, among whatever the tool or the log has put around them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace belfry::cli::decode {

struct Number {
  std::string digits;
  bool prefixed = false;  ///< With 0x.
};

struct HexLine {
  enum class Kind : std::uint8_t {
    blank,    ///< Or only a comment.
    text,     ///< It is not hex, nor meant to be.
    heading,  ///< Text that mentions a WQE or a CQE.
    repeat,   ///< `*`
    data,
  };

  std::size_t number = 0;
  Kind kind = Kind::blank;
  /// Its digits, or nothing.
  std::string offset{};
  bool bare_offset = false;  ///< It has no colon.
  /// The tool that prints such lines shows words as the host's integers.
  bool host_order = false;
  std::vector<Number> numbers{};
};

/// `bare_digits` is the length of the bare offset that the last line of data had, or 0. Throws
/// Error if the line is hex with a mistake in it.
HexLine read_line(std::string text, std::size_t number, std::size_t bare_digits);

[[noreturn]] void fail_at(std::size_t line, std::string_view message);

}  // namespace belfry::cli::decode
