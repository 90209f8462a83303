// Drivers print dumps in rows of 16 bytes. This finds such rows by their shape, where a log has run
// them into other text or a mail program has wrapped them.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "src/cli/decode/lines.hpp"

namespace belfry::cli::decode {

constexpr std::size_t row_digits = 32;
constexpr std::size_t word_digits = 8;

struct Piece {
  std::string_view text;
  bool is_row;  ///< One or more whole rows, after their offset if they have one.
};

/// The line's rows and the text around them. Nothing if it has no row, or has a damaged one.
std::vector<Piece> split_at_rows(std::string_view line);

/// Whether the line has a good part of a row.
bool resembles_row(std::string_view line);

/// Gives the first line, with any others that complete its last row, and removes them from `lines`.
std::string take_unwrapped(std::span<const Line>& lines);

}  // namespace belfry::cli::decode
