// Finds the numbers in one line of a dump, among whatever the tool or the log has put around them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "src/cli/decode/subject.hpp"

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
    flawed,  ///< Hex with a mistake in it.
  };

  std::size_t number = 0;
  Kind kind = Kind::blank;
  /// Its digits, or nothing.
  std::string offset{};
  bool bare_offset = false;  ///< It has no colon.
  /// The tool that prints such lines shows words as the host's integers.
  bool host_order = false;
  std::vector<Number> numbers{};
  /// The length of the column that shows the same bytes as characters, or 0.
  std::size_t characters = 0;
  Subject subject = Subject::unknown;  ///< A heading's.
  bool by_driver = false;              ///< The heading is one that a driver prints.
  std::string flaw{};                  ///< With its remedy.
};

/// `bare_digits` is the length of the bare offset that the last line of data had, or 0.
HexLine read_line(std::string text, std::size_t number, std::size_t bare_digits);

/// Reads a line that is not hex.
HexLine read_text(std::string_view text, std::size_t number);

[[noreturn]] void fail_at(std::size_t line, std::string_view message);

}  // namespace belfry::cli::decode
