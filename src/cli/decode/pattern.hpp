// Matches a log's text against the form of a message. Both are in lower case. In a pattern:
//
//   a blank     any run of blanks, line ends and ":=,_", or none, so wrapping does not matter
//   ~           a word
//   *           as little text as will do, up to 160 characters
//   <a|b|>      one of these
//   {name:T}    a value. T is x for hex, d for decimal, ? for either, w for a word, n for the name
//               of a verbs status, s for its name or number, and - for no text at all.
//               Any number is hex if it starts with 0x.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace belfry::cli::decode {

struct Capture {
  std::string_view name;
  std::string_view text;
  /// Nothing for a word, or for digits that would be one value in hex and another in decimal.
  std::optional<std::uint64_t> value;
};
using Captures = std::vector<Capture>;

/// The length of the match at the start of `text`. Only a match adds to `captures`.
std::optional<std::size_t> match(std::string_view pattern, std::string_view text,
                                 Captures& captures);

/// The same for the first match that starts a word. Gives where that match ends. A pattern that
/// opens with a choice or a value is tried only at letters.
std::optional<std::size_t> search(std::string_view pattern, std::string_view text,
                                  Captures& captures);

bool starts_word(std::string_view text, std::size_t at);

}  // namespace belfry::cli::decode
