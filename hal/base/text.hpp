// Reading values as people type them, and writing them so that they read back exactly.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace belfry::text {

/// Lower case, without surrounding blanks. The parsers below expect this form.
std::string normalized(std::string_view typed);

/// Decimal, or hexadecimal after 0x.
std::optional<std::uint64_t> parse_count(std::string_view text);
/// Bytes. Every unit is a power of 1024, however it is spelt.
std::optional<std::uint64_t> parse_size(std::string_view text);
/// A bare number is seconds. Only zero and "never" give zero.
std::optional<std::chrono::milliseconds> parse_duration(std::string_view text);
/// It needs a unit, from ns up.
std::optional<std::chrono::nanoseconds> parse_short_time(std::string_view text);
std::optional<bool> parse_switch(std::string_view text);

std::string show_size(std::uint64_t bytes);
std::string show_duration(std::chrono::milliseconds duration);

/// The message for a value that `source`, an option or a variable, does not accept.
std::string refusal(std::string_view source, std::string_view typed, std::string_view accepted);

/// The name that `typed` most likely stands for, if any is close. Ignores case, '-' and '_'.
std::optional<std::string> closest(std::string_view typed, std::span<const std::string> names);

}  // namespace belfry::text
