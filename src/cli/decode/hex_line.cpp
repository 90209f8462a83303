#include "src/cli/decode/hex_line.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <optional>
#include <span>

#include <belfry/hal/base/error.hpp>

#include "src/cli/decode/rows.hpp"

namespace belfry::cli::decode {
namespace {

/// What lies between blanks.
struct Word {
  std::string_view text;
  std::string_view rest;  ///< From here to the line's end.
  bool after_gap;         ///< Of more than one blank.
};
using Kind = HexLine::Kind;
using Words = std::span<const Word>;

/// A word also ends after '=', and a comment ends the line.
std::vector<Word> split(std::string_view line) {
  line = line.substr(0, line.find_last_not_of(blanks) + 1);
  std::vector<Word> words;
  while (!line.empty()) {
    const std::size_t gap = line.find_first_not_of(blanks);
    line.remove_prefix(gap);
    if (line.starts_with('#') || line.starts_with("//")) break;
    std::size_t end = std::min(line.find_first_of(" \t\f\v="), line.size());
    if (line.substr(end).starts_with('=')) ++end;
    words.push_back({line.substr(0, end), line, gap > 1});
    line.remove_prefix(end);
  }
  return words;
}

void blank_block_comments(std::string& line) {
  for (std::size_t start = 0; (start = line.find("/*", start)) != std::string::npos;) {
    const std::size_t end = line.find("*/", start + 2);
    if (end == std::string::npos) return;
    for (; start < end + 2; ++start) line[start] = ' ';
  }
}

std::optional<Number> number_of(std::string_view text) {
  const bool prefixed = text.starts_with("0x");
  if (prefixed) text = text.substr(2, text.find_last_not_of("ul") - 1);
  if (text.starts_with('x') && text.size() == 3) text.remove_prefix(1);  // From \x00.
  if (text.empty() || !std::ranges::all_of(text, is_hex_digit)) return std::nullopt;
  return Number{std::string(text), prefixed};
}

/// As in 00:00:00:08. A time of day has only three parts.
bool is_joined_bytes(std::string_view text) {
  if (text.size() < 11 || text.size() % 3 != 2 || (text[2] != ':' && text[2] != '-')) return false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i % 3 == 2 ? text[i] != text[2] : !is_hex_digit(text[i])) return false;
  }
  return true;
}

/// Nothing if the word holds anything but numbers and the punctuation of lists.
std::optional<std::vector<Number>> numbers_of(std::string_view text) {
  const std::string_view separators = is_joined_bytes(text) ? ":-" : ",;{}[]()\"'`\\";
  std::vector<Number> numbers;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (end != 0) {
      std::optional<Number> number = number_of(text.substr(0, end));
      if (!number) return std::nullopt;
      numbers.push_back(std::move(*number));
    }
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return numbers;
}

/// It is hex, or would be but for a slip of the finger.
bool looks_like_hex(const Word& word) {
  const auto digits = static_cast<std::size_t>(std::ranges::count_if(word.text, is_hex_digit));
  return std::ranges::any_of(word.text, is_digit) && 2 * digits >= word.text.size();
}

/// It ends a time stamp, a log's tag, a mail's quoting or the start of a declaration.
bool is_label(std::string_view text) {
  return text.ends_with(':') || text.ends_with('=') || text.ends_with(']') ||
         text.find_first_not_of('>') == std::string_view::npos ||
         (std::ranges::count(text, ':') > 1 && !is_joined_bytes(text));
}

bool starts_column(const Word& word) {
  return word.text.starts_with('|') || word.text.starts_with('>');
}

/// The words before the characters of `hexdump -C` and `od -z`, which may look like anything.
std::size_t count_before_column(Words words) {
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (starts_column(words[i]) && number_of(words[i - 1].text)) return i;
  }
  return words.size();
}

/// Takes `00000010:`, or gdb's `0x4010 <ring+16>:`, and all that is before it.
bool take_offset(Words& words, HexLine& line) {
  const std::size_t count = count_before_column(words);
  for (std::size_t i = 0; i + 1 < count; ++i) {
    const bool named = words[i + 1].text.starts_with('<') && words[i].text.starts_with("0x");
    if (!named && !words[i].text.ends_with(':')) continue;
    const auto offset = number_of(words[i].text.substr(0, words[i].text.size() - (named ? 0 : 1)));
    if (!offset) continue;
    const bool leads = i == 0 || is_label(words[i - 1].text);
    if (offset->digits.size() < 4 && !(leads && is_digit(words[i].text.front()))) continue;
    while (i < words.size() && !words[i].text.ends_with(':')) ++i;
    if (i + 1 >= words.size()) return false;
    if (!looks_like_hex(words[i + 1]) && !numbers_of(words[i + 1].text)) continue;
    line.offset = offset->digits;
    line.host_order = offset->prefixed && words[i + 1].text.starts_with("0x");
    words = words.subspan(i + 1);
    return true;
  }
  return false;
}

/// Takes the last label and all that is before it. Nothing if that would drop data.
std::optional<bool> take_labels(Words& words) {
  std::size_t end = 0;
  bool has_data = false;
  const std::size_t count = count_before_column(words);
  for (std::size_t i = 0; i + 1 < count; ++i) {
    const auto is_word = [&](std::size_t at) {
      const auto number = number_of(words[at].text);
      return number && number->digits.size() == word_digits;
    };
    has_data = has_data || (is_word(i) && is_word(i + 1));
    if (!is_label(words[i].text)) continue;
    if (has_data) return std::nullopt;
    end = i + 1;
  }
  words = words.subspan(end);
  return end != 0;
}

constexpr std::size_t widest_row = 256;

/// Whether `text` has just the characters of the bytes in `digits`, in any byte order.
bool spells(std::string_view text, std::string_view digits) {
  const std::size_t bytes = digits.size() / 2;
  if (text.size() > bytes || bytes > widest_row) return false;
  std::string expected;
  for (std::size_t i = 0; i < bytes; ++i) {
    const auto c = static_cast<char>(std::stoi(std::string(digits.substr(2 * i, 2)), nullptr, 16));
    if (c != ' ') expected += is_printable(c) ? static_cast<char>(std::tolower(c)) : '.';
  }
  std::string found(text);
  std::erase(found, ' ');
  return std::ranges::is_permutation(found, expected);
}

/// The same for a column between bars or angles. `digits` may start with the row's offset.
bool is_framed_column(std::string_view text, std::string_view digits) {
  if (text.size() < 3 || !(text.ends_with('|') || text.ends_with('<')) ||
      2 * (text.size() - 2) > digits.size())
    return false;
  const std::string_view column = text.substr(1, text.size() - 2);
  return spells(column, digits.substr(digits.size() - 2 * column.size()));
}

/// Whether `word` starts the column in which xxd and the kernel show `digits` as characters.
bool shows_as_characters(const Word& word, std::string_view digits, std::size_t width) {
  const std::size_t bytes = digits.size() / 2;
  if (word.rest.size() > bytes || bytes > widest_row) return false;
  const auto number = number_of(word.text);
  if (!number || number->digits.size() != width) {
    if (word.after_gap || word.rest.find('.') != std::string_view::npos) return true;
  }
  if (!word.after_gap && bytes != row_digits / 2) return false;
  return spells(word.rest, digits);
}

/// Gives the first word that is not hex, if there is one before the column of characters.
const Word* take_numbers(Words words, HexLine& line) {
  std::vector<Number>& numbers = line.numbers;
  std::string digits;
  for (const Word& word : words) {
    if (!numbers.empty() &&
        (starts_column(word) || shows_as_characters(word, digits, numbers.back().digits.size()))) {
      if (spells(word.rest, digits) || is_framed_column(word.rest, digits))
        line.characters = word.rest.size();
      break;
    }
    auto found = numbers_of(word.text);
    if (!found) return &word;
    for (Number& number : *found) {
      digits += number.digits;
      numbers.push_back(std::move(number));
    }
  }
  return nullptr;
}

/// hexdump and od print no colon. Theirs stands out by its length, or by the row that follows it.
void take_bare_offset(HexLine& line, Words words, std::size_t bare_digits) {
  const std::string& first = line.numbers.front().digits;
  const auto rest = std::span(line.numbers).subspan(1);
  if (first.size() < 4 || first.size() > 16) return;
  const bool od_length = first.size() == 6 || first.size() == 7;
  if (first.size() != bare_digits) {
    if (rest.empty()) return;
    const std::size_t width = rest.front().digits.size();
    if (std::ranges::any_of(rest, [&](const Number& n) { return n.digits.size() != width; }))
      return;
    const bool has_column = std::ranges::any_of(words, starts_column);
    const bool heads_row = rest.size() * width == row_digits && first.ends_with('0');
    const bool is_od_start = od_length && first.starts_with("000000");
    if (!heads_row && !is_od_start && !(has_column && width != first.size())) return;
  }
  line.offset = first;
  line.bare_offset = true;
  line.host_order = od_length;
  line.numbers.erase(line.numbers.begin());
}

/// Text such as "len: 64" or "at: 0x7f0012345000" is no dump.
bool is_mere_value(const std::vector<Number>& numbers) {
  const std::size_t digits = numbers.front().digits.size();
  return numbers.size() == 1 && digits != word_digits && digits < row_digits;
}

}  // namespace

void fail_at(std::size_t line, std::string_view message) {
  throw Error(fmt::format("line {}: {}", line, message));
}

HexLine read_text(std::string_view text, std::size_t number) {
  const std::string lower = lower_case(text);
  const std::optional<Subject> printed = driver_heading(lower);
  const std::optional<Subject> subject = printed ? printed : mention(lower);
  if (!subject) return {number, Kind::text};
  return {.number = number,
          .kind = Kind::heading,
          .subject = *subject,
          .by_driver = printed.has_value()};
}

HexLine read_line(std::string text, std::size_t number, std::size_t bare_digits) {
  const std::string as_typed = text;
  text = lower_case(text);
  const auto flawed = [&](std::string flaw) {
    return HexLine{.number = number, .kind = Kind::flawed, .flaw = std::move(flaw)};
  };
  std::vector<Word> all = split(text);
  Words words = all;

  HexLine line{.number = number};
  const bool has_offset = take_offset(words, line);
  if (!has_offset) {
    blank_block_comments(text);
    all = split(text);
    words = all;
  }
  const std::optional<bool> labels = has_offset ? false : take_labels(words);
  if (!labels) return flawed("it has a label between numbers; remove it or start a line there");
  const bool labelled = *labels;
  if (words.size() == 1 && words.front().text == "*") return {number, Kind::repeat};
  const Word* stranger = take_numbers(words, line);
  if (stranger == nullptr && line.numbers.empty()) {
    return driver_heading(text) && !all.empty() ? read_text(text, number)
                                                : HexLine{number, Kind::blank};
  }

  const auto hex_words = static_cast<std::size_t>(std::ranges::count_if(words, looks_like_hex));
  if (stranger == nullptr) {
    if (!has_offset) take_bare_offset(line, words, bare_digits);
    line.kind = Kind::data;
    if (!line.offset.empty() || !labelled || !is_mere_value(line.numbers)) return line;
  } else if (has_offset || (2 * hex_words > words.size() && (!labelled || hex_words > 1))) {
    constexpr std::size_t longest_quote = 40;
    std::string quoted = as_typed.substr(stranger->text.data() - text.data(),
                                         std::min(stranger->text.size(), longest_quote));
    std::ranges::replace_if(quoted, [](char c) { return !is_printable(c); }, '?');
    return flawed(fmt::format("'{}' is not hex; correct it, or put # before a comment", quoted));
  }
  return read_text(text, number);
}

}  // namespace belfry::cli::decode
