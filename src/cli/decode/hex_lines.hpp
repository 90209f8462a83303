// Decides which lines of the input are rows of a dump.
#pragma once

#include <span>
#include <vector>

#include "src/cli/decode/hex_line.hpp"
#include "src/cli/decode/lines.hpp"

namespace belfry::cli::decode {

/// A log is full of numbers that are no dump, so there only what has a dump's shape is data. Throws
/// Error if a row has a mistake in it.
std::vector<HexLine> read_lines(std::span<const Line> lines, bool is_log);

}  // namespace belfry::cli::decode
