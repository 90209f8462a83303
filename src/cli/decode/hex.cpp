#include "src/cli/decode/hex.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <string>
#include <utility>

#include "src/cli/decode/hex_lines.hpp"

namespace belfry::cli::decode {
namespace {

using Kind = HexLine::Kind;
using Bytes = std::vector<std::byte>;

constexpr std::size_t widest_integer_digits = 16;

/// Whether its digits alone tell how many bytes it has.
bool is_whole(const Number& number, const HexLine& line) {
  const std::size_t digits = number.digits.size();
  if (digits % 2 != 0) return false;
  const bool is_run = !number.prefixed && (line.numbers.size() == 1 || !line.offset.empty());
  return std::has_single_bit(digits) || digits % 8 == 0 ||
         (is_run && &number == &line.numbers.back() && (line.numbers.size() > 1 || digits > 8));
}

bool is_padded(const Number& number) {
  return number.digits.size() > 1 && number.digits.front() == '0';
}

/// The one width that numbers such as 0x8 and 0x10103 can all have. Nothing if none is like them.
std::optional<std::size_t> unpadded_width(const std::vector<HexLine>& lines) {
  std::size_t widest = 0;
  std::size_t narrowest_padded = SIZE_MAX;
  for (const HexLine& line : lines) {
    for (const Number& number : line.numbers) {
      widest = std::max(widest, number.digits.size());
      if (is_padded(number)) narrowest_padded = std::min(narrowest_padded, number.digits.size());
    }
  }
  const std::size_t digits = std::max<std::size_t>(2, std::bit_ceil(widest));
  const bool none_padded = narrowest_padded == SIZE_MAX;
  // Small 4-byte words would pass for 2-byte ones.
  const bool one_width =
      digits <= widest_integer_digits && (none_padded ? digits != 4 : narrowest_padded == digits);
  std::optional<std::size_t> width;
  for (const HexLine& line : lines) {
    for (const Number& number : line.numbers) {
      if (is_whole(number, line)) continue;
      if (!one_width || !(none_padded || number.prefixed || number.digits == "0")) {
        fail_at(
            line.number,
            fmt::format("'{:.40}' has {} digits, so its bytes are unclear; write two hex digits "
                        "for each byte, as `xxd` and `od -tx1` do",
                        number.digits, number.digits.size()));
      }
      width = digits / 2;
    }
  }
  return width;
}

std::optional<std::uint64_t> value_of(std::string_view digits, int base) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  return error == std::errc{} && end == digits.end() ? std::optional(value) : std::nullopt;
}

/// Joins rows into dumps, and holds their offsets against them.
class Joiner {
 public:
  explicit Joiner(std::vector<Dump>& dumps) : dumps_(&dumps) {}

  void interrupt(const HexLine& line) {
    if (line.kind == Kind::repeat) {
      if (!open_ || first_offset_.empty())
        fail_at(line.number, "'*' repeats a row with an offset, and none comes before it");
      repeat_line_ = line.number;
    } else {
      set_apart_ = true;
      if (line.kind == Kind::heading) {
        after_heading_ = true;
        subject_ = line.subject;
        heading_line_ = line.number;
      }
    }
  }

  void add(const HexLine& line, const Bytes& row) {
    if (!continues(line)) {
      finish();
      constexpr std::size_t heading_reach = 6;
      dumps_->emplace_back().subject =
          line.number <= heading_line_ + heading_reach ? subject_ : Subject::unknown;
      first_offset_ = line.offset;
      bases_ = {16, 8, 10};
    }
    if (!row.empty()) append(line.number, row);
    last_row_ = row;
    open_ = !row.empty();
    after_heading_ = false;
  }

  void finish() const {
    if (repeat_line_ != 0) {
      fail_at(repeat_line_,
              "no offset after '*' says how many rows it stands for; include the next line");
    }
  }

 private:
  bool continues(const HexLine& line) {
    if (!open_ || line.offset.empty() != first_offset_.empty()) return false;
    if (line.offset.empty()) return !after_heading_;

    // od counts in octal, unless it is told to use another base.
    const std::uint64_t size = dumps_->back().bytes.size();
    const auto missing = [&](int base) -> std::optional<std::uint64_t> {
      const auto first = value_of(first_offset_, base);
      const auto here = value_of(line.offset, base);
      if (!first || !here || *here < *first || *here - *first < size) return std::nullopt;
      const std::uint64_t gap = *here - *first - size;
      const bool fits = repeat_line_ != 0 ? gap % last_row_.size() == 0 : gap == 0;
      return fits ? std::optional(gap) : std::nullopt;
    };
    std::erase_if(bases_, [&](int base) { return !missing(base); });
    if (bases_.empty()) {
      if (set_apart_ || value_of(line.offset, 16) <= value_of(first_offset_, 16)) return false;
      if (dumps_->back().subject == Subject::cqe && size < 64)
        return false;  // Only its last row counts.
      fail_at(line.number, fmt::format("offset {:.40} does not follow from the {} bytes since "
                                       "offset {:.40}; restore what is missing or doubled above it",
                                       line.offset, size, first_offset_));
    }
    if (repeat_line_ != 0 && bases_.size() > 1 && line.bare_offset && line.offset.size() == 7) {
      fail_at(line.number, "the offset after '*' may be octal or hex; give od or hexdump -v");
    }
    for (auto rows = *missing(bases_.front()) / last_row_.size(); rows > 0; --rows) {
      append(repeat_line_, last_row_);
    }
    repeat_line_ = 0;
    return true;
  }

  void append(std::size_t line, const Bytes& row) {
    total_ += row.size();
    if (total_ > most_bytes) {
      fail_at(line, fmt::format("this makes over {} MiB, more than any ring holds; give a part",
                                most_bytes >> 20));
    }
    Dump& dump = dumps_->back();
    if (dump.rows.empty() || dump.rows.rbegin()->second.line != line) {
      dump.rows[dump.bytes.size()] = {line, std::exchange(set_apart_, false)};
    }
    dump.bytes.insert(dump.bytes.end(), row.begin(), row.end());
  }

  std::vector<Dump>* dumps_;
  bool open_ = false;
  std::string first_offset_;
  std::vector<int> bases_;  ///< Those in which the dump's offsets have been right so far.
  Bytes last_row_;
  std::size_t repeat_line_ = 0;
  std::size_t total_ = 0;
  bool set_apart_ = false;
  bool after_heading_ = false;
  Subject subject_ = Subject::unknown;
  std::size_t heading_line_ = 0;
};

}  // namespace

Hex read_hex(std::span<const Line> text, std::optional<Order> order, bool is_log) {
  const std::vector<HexLine> lines = read_lines(text, is_log);
  Hex hex;
  hex.unpadded_width = unpadded_width(lines);
  Joiner joiner(hex.dumps);
  for (const HexLine& line : lines) {
    if (line.kind != Kind::data) {
      if (line.kind == Kind::text || (line.kind == Kind::heading && !line.by_driver))
        hex.skipped.push_back(line.number);
      joiner.interrupt(line);
      continue;
    }
    const Order here = order.value_or(line.host_order ? Order::little : Order::big);
    Bytes row;
    for (const Number& number : line.numbers) {
      std::string digits = number.digits;
      if (hex.unpadded_width) digits.insert(0, 2 * *hex.unpadded_width - digits.size(), '0');
      const auto start = static_cast<std::ptrdiff_t>(row.size());
      for (std::size_t i = 0; i < digits.size(); i += 2) {
        row.push_back(static_cast<std::byte>(*value_of(std::string_view(digits).substr(i, 2), 16)));
      }
      if (digits.size() == 2 || digits.size() > widest_integer_digits) continue;
      if (here == Order::little) std::reverse(row.begin() + start, row.end());
      if (hex.order.value_or(here) != here) {
        fail_at(line.number,
                "its words seem to have another byte order than those above; decode "
                "the dumps separately, or choose with --order");
      }
      hex.order = here;
    }
    joiner.add(line, row);
  }
  joiner.finish();
  std::erase_if(hex.dumps, [](const Dump& dump) { return dump.bytes.empty(); });
  return hex;
}

}  // namespace belfry::cli::decode
