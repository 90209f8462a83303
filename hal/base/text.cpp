#include "hal/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <vector>

namespace belfry::text {
namespace {

constexpr std::string_view blanks = " \t\r\n";
constexpr std::string_view size_prefixes = "kmgt";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

struct Quantity {
  double number = 0;
  std::string_view unit;

  [[nodiscard]] std::optional<std::uint64_t> times(std::uint64_t factor) const {
    constexpr double largest_exact = 0x1p53;
    const double product = number * static_cast<double>(factor);
    if (product > largest_exact) return std::nullopt;
    const auto nearest = static_cast<std::uint64_t>(std::llround(product));
    return nearest == 0 && product > 0 ? 1 : nearest;
  }
};

std::optional<Quantity> parse_quantity(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  // from_chars would also take a minus sign, "inf" and "nan".
  if (text.empty() || (!is_digit(text.front()) && text.front() != '.')) return std::nullopt;
  Quantity quantity;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), quantity.number);
  if (error != std::errc{}) return std::nullopt;
  quantity.unit = trimmed(text.substr(end - text.data()));
  return quantity;
}

/// Insertions, deletions, changes and swaps of neighbours that turn `a` into `b`.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

std::string letters_of(std::string_view name) {
  std::string letters = normalized(name);
  std::erase_if(letters, [](char c) { return c == '-' || c == '_'; });
  return letters;
}

}  // namespace

std::string normalized(std::string_view typed) {
  std::string text(trimmed(typed));
  for (char& c : text) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return text;
}

std::optional<std::uint64_t> parse_count(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const bool hexadecimal = text.starts_with("0x");
  if (hexadecimal) text.remove_prefix(2);
  std::uint64_t count = 0;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), count, hexadecimal ? 16 : 10);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return count;
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  if (text.starts_with("0x")) return parse_count(text);
  const std::optional<Quantity> quantity = parse_quantity(text);
  if (!quantity) return std::nullopt;
  if (is_one_of(quantity->unit, {"", "b", "byte", "bytes"})) return quantity->times(1);
  const std::size_t power = size_prefixes.find(quantity->unit.front());
  if (power == std::string_view::npos) return std::nullopt;
  if (!is_one_of(quantity->unit.substr(1), {"", "b", "i", "ib"})) return std::nullopt;
  return quantity->times(std::uint64_t{1} << (10 * (power + 1)));
}

std::optional<std::chrono::milliseconds> parse_duration(std::string_view text) {
  if (is_one_of(text, {"never", "none", "off"})) return std::chrono::milliseconds{0};
  const std::optional<Quantity> quantity = parse_quantity(text);
  if (!quantity) return std::nullopt;
  const std::string_view unit = quantity->unit;
  std::optional<std::uint64_t> count;
  if (is_one_of(unit, {"ms", "msec", "millisecond", "milliseconds"})) {
    count = quantity->times(1);
  } else if (is_one_of(unit, {"", "s", "sec", "secs", "second", "seconds"})) {
    count = quantity->times(1000);
  } else if (is_one_of(unit, {"m", "min", "mins", "minute", "minutes"})) {
    count = quantity->times(60'000);
  } else if (is_one_of(unit, {"h", "hr", "hrs", "hour", "hours"})) {
    count = quantity->times(3'600'000);
  } else if (is_one_of(unit, {"d", "day", "days"})) {
    count = quantity->times(86'400'000);
  }
  if (!count) return std::nullopt;
  return std::chrono::milliseconds{*count};
}

std::optional<std::chrono::nanoseconds> parse_short_time(std::string_view text) {
  const std::optional<Quantity> quantity = parse_quantity(text);
  if (!quantity || quantity->unit.empty()) return std::nullopt;
  const std::string_view unit = quantity->unit;
  std::optional<std::uint64_t> count;
  if (is_one_of(unit, {"ns", "nsec"})) {
    count = quantity->times(1);
  } else if (is_one_of(unit, {"us", "usec", "\u00b5s", "\u03bcs"})) {
    count = quantity->times(1000);
  } else if (const auto one = parse_duration(fmt::format("1{}", unit))) {
    count = quantity->times(std::chrono::nanoseconds(*one).count());
  }
  if (!count) return std::nullopt;
  return std::chrono::nanoseconds{*count};
}

std::optional<bool> parse_switch(std::string_view text) {
  if (is_one_of(text, {"1", "y", "yes", "on", "true"})) return true;
  if (is_one_of(text, {"0", "n", "no", "off", "false"})) return false;
  return std::nullopt;
}

std::string show_size(std::uint64_t bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB"};
  std::size_t unit = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{} {}", bytes, units.at(unit));
}

std::string show_duration(std::chrono::milliseconds duration) {
  if (duration.count() == 0) return "never";
  if (duration.count() % 1000 == 0) return fmt::format("{} s", duration.count() / 1000);
  return fmt::format("{} ms", duration.count());
}

std::string refusal(std::string_view source, std::string_view typed, std::string_view accepted) {
  const std::size_t comma = typed.find(',');
  const bool ambiguous = comma != std::string_view::npos && comma > 0 && comma + 1 < typed.size() &&
                         is_digit(typed[comma - 1]) && is_digit(typed[comma + 1]);
  return fmt::format(
      "{}: '{}' is {}; give {}", source, trimmed(typed),
      ambiguous ? "ambiguous, as a comma may mark decimals or thousands" : "not accepted",
      accepted);
}

std::optional<std::string> closest(std::string_view typed, std::span<const std::string> names) {
  constexpr std::size_t shortest_abbreviation = 4;
  const std::string wanted = letters_of(typed);
  std::optional<std::string> best;
  std::size_t best_distance = SIZE_MAX;
  for (const std::string& name : names) {
    const std::string letters = letters_of(name);
    const std::size_t distance = edit_distance(wanted, letters);
    const bool close = 3 * distance <= std::max(wanted.size(), letters.size()) ||
                       (wanted.size() >= shortest_abbreviation && letters.starts_with(wanted));
    if (close && distance < best_distance) {
      best = name;
      best_distance = distance;
    }
  }
  return best;
}

}  // namespace belfry::text
