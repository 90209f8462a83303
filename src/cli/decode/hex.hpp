// Reads bytes from hex, as debuggers, dump tools, logs and people write it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "src/cli/decode/lines.hpp"
#include "src/cli/decode/subject.hpp"

namespace belfry::cli::decode {

/// How a number of several bytes is printed: in the order of memory, or reversed.
enum class Order : std::uint8_t { big, little };

/// Bytes that were next to each other in memory.
struct Dump {
  struct Row {
    std::size_t line;
    bool set_apart;  ///< A blank line or text comes before it.
  };

  Subject subject = Subject::unknown;
  std::vector<std::byte> bytes;
  /// By their first byte.
  std::map<std::size_t, Row> rows;
};

struct Hex {
  std::vector<Dump> dumps;
  /// The lines that were taken for text.
  std::vector<std::size_t> skipped;
  /// Nothing if it makes no difference.
  std::optional<Order> order;
  /// The bytes that each number was taken to have, if they lack their leading zeros.
  std::optional<std::size_t> unpadded_width;
};

/// Twice the largest ring.
constexpr std::size_t most_bytes = std::size_t{4} << 20;

/// With no `order`, it is that of the tool that seems to have printed the text. Throws Error, which
/// names the line and a remedy. In a log, numbers that do not have a dump's shape are text.
Hex read_hex(std::span<const Line> text, std::optional<Order> order = std::nullopt,
             bool is_log = false);

}  // namespace belfry::cli::decode
