#include "src/cli/decode/pattern.hpp"

#include <algorithm>
#include <charconv>

#include "src/cli/decode/lines.hpp"
#include "src/cli/decode/syndromes.hpp"

namespace belfry::cli::decode {
namespace {

constexpr std::size_t longest_gap = 160;

std::string_view leading(std::string_view text, auto test) {
  text = text.substr(0, longest_gap);
  return text.substr(0, std::ranges::find_if_not(text, test) - text.begin());
}

bool is_separator(char c) {
  return c == ' ' || c == '\t' || c == '\n' || c == ':' || c == '=' || c == ',' || c == '_';
}
bool is_in_word(char c) { return c != ' ' && c != ',' && is_printable(c); }

std::optional<Capture> take_number(std::string_view text, char type) {
  const std::string_view token = leading(text, is_alphanumeric);
  const bool prefixed = token.starts_with("0x");
  const std::string_view digits = token.substr(prefixed ? 2 : 0);
  const bool has_letter = std::ranges::any_of(digits, is_letter);
  const int base = prefixed || type == 'x' || (type == '?' && has_letter) ? 16 : 10;
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc{} || end != digits.end()) return std::nullopt;
  // Three digits are too many for a byte in hex.
  const bool is_unclear = type == '?' && base == 10 && digits.size() == 2 && value > 9;
  return Capture{{}, token, is_unclear ? std::nullopt : std::optional(value)};
}

std::optional<Capture> take_status_name(std::string_view text) {
  if (text.empty() || !is_letter(text.front())) return std::nullopt;
  Captures none;
  const std::size_t prefix =
      text.starts_with("ibv_wc_") || text.starts_with("ib_wc_") ? text.find("wc_") + 3 : 0;
  for (const Status& status : statuses()) {
    if (prefix != 0) {
      if (!text.substr(prefix).starts_with(lower_case(status.constant))) continue;
      return Capture{{}, text.substr(0, prefix + status.constant.size()), status.number};
    }
    for (const std::string_view name : status.names) {
      if (name.empty() || name.front() != text.front()) continue;
      if (const auto length = match(name, text, none)) {
        return Capture{{}, text.substr(0, *length), status.number};
      }
    }
  }
  return std::nullopt;
}

std::optional<Capture> take_value(std::string_view text, char type) {
  switch (type) {
    case '-': return Capture{};
    case 'n': return take_status_name(text);
    case 's':
      if (auto name = take_status_name(text)) return name;
      return take_number(text, 'd');
    case 'w':
      text = leading(text, is_in_word);
      return text.empty() ? std::nullopt : std::optional(Capture{{}, text, {}});
    default: return take_number(text, type);
  }
}

}  // namespace

std::optional<std::size_t> match(std::string_view pattern, std::string_view text,
                                 Captures& captures) {
  const std::size_t captured = captures.size();
  std::size_t at = 0;
  const auto rest_from = [&](std::size_t from) -> std::optional<std::size_t> {
    const auto length = match(pattern, text.substr(from), captures);
    return length ? std::optional(from + *length) : std::nullopt;
  };
  const auto take_until = [&](char closer) {
    const std::string_view inside = pattern.substr(0, pattern.find(closer));
    pattern.remove_prefix(inside.size() + 1);
    return inside;
  };
  for (bool matches = true; matches;) {
    if (pattern.empty()) return at;
    const char next = pattern.front();
    pattern.remove_prefix(1);
    if (next == ' ' || next == '~') {
      at += leading(text.substr(at), next == ' ' ? is_separator : is_in_word).size();
    } else if (next == '*') {
      for (std::size_t from = at; from < std::min(text.size(), at + longest_gap); ++from) {
        if (from != at && !starts_word(text, from)) continue;
        if (const auto end = rest_from(from)) return end;
      }
      matches = false;
    } else if (next == '<') {
      const std::string_view choices = take_until('>');
      for (std::size_t start = 0, bar = 0; start <= choices.size(); start = bar + 1) {
        bar = std::min(choices.find('|', start), choices.size());
        const auto length = match(choices.substr(start, bar - start), text.substr(at), captures);
        if (const auto end = length ? rest_from(at + *length) : std::nullopt) return end;
      }
      matches = false;
    } else if (next == '{') {
      const std::string_view field = take_until('}');
      const std::optional<Capture> value = take_value(text.substr(at), field.back());
      matches = value.has_value();
      if (!value) continue;
      captures.push_back({field.substr(0, field.size() - 2), value->text, value->value});
      at += value->text.size();
    } else {
      matches = at < text.size() && text[at] == next;
      ++at;
    }
  }
  captures.resize(captured);
  return std::nullopt;
}

std::optional<std::size_t> search(std::string_view pattern, std::string_view text,
                                  Captures& captures) {
  const bool is_choice = pattern.front() == '<' || pattern.front() == '{';
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool may_start = text[at] == pattern.front() || (is_choice && is_letter(text[at]));
    if (!may_start || !starts_word(text, at)) continue;
    if (const auto length = match(pattern, text.substr(at), captures)) return at + *length;
  }
  return std::nullopt;
}

bool starts_word(std::string_view text, std::size_t at) {
  return at == 0 || !is_alphanumeric(text[at]) || !is_alphanumeric(text[at - 1]);
}

}  // namespace belfry::cli::decode
