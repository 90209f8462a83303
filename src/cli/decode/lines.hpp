// Splits pasted text into lines, without what terminals, mail and launchers have added to them.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace belfry::cli::decode {

struct Line {
  std::size_t number;
  std::string text;  ///< It starts and ends with no blank.
};

/// Of several empty lines in a row, only the first is kept. Throws Error if `text` is not text.
std::vector<Line> lines_of(std::string_view text);

std::string lower_case(std::string_view text);

constexpr std::string_view blanks = " \t\f\v";

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_alphanumeric(char c) { return is_digit(c) || is_letter(c); }
constexpr bool is_printable(char c) { return c >= ' ' && c <= '~'; }
constexpr bool is_hex_digit(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F');
}

}  // namespace belfry::cli::decode
