#include "src/cli/decode/lines.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <belfry/hal/base/error.hpp>

namespace belfry::cli::decode {
namespace {

/// Hex and logs are ASCII, so all that matters of other characters is which of them are blanks.
std::string plain_text(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw Error("it is UTF-16; convert it first, with `iconv -f utf-16 -t utf-8`");
  }
  if (text.find('\0') != std::string_view::npos) {
    throw Error("it is not text; for raw bytes, use `xxd FILE | belfry decode`");
  }
  constexpr std::pair<std::string_view, char> equivalents[] = {
      {"\r\n", '\n'}, {"\r", '\n'}, {"\xef\xbb\xbf", ' '}, {"\xc2\xa0", ' '}, {"\x1a", ' '}};
  std::string plain;
  while (!text.empty()) {
    if (text.starts_with("\x1b[")) {  // A terminal's colour.
      const std::size_t last = text.find_first_not_of("0123456789;", 2);
      text.remove_prefix(last == std::string_view::npos ? text.size()
                                                        : last + (is_letter(text[last]) ? 1 : 0));
      continue;
    }
    const auto* found = is_printable(text.front())
                            ? std::end(equivalents)
                            : std::ranges::find_if(equivalents, [&](const auto& pair) {
                                return text.starts_with(pair.first);
                              });
    const bool differs = found != std::end(equivalents);
    plain += differs ? found->second : text.front();
    text.remove_prefix(differs ? found->first.size() : 1);
  }
  return plain;
}

std::string_view unquoted(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of("> \t\f\v"), line.size()));
  return line.substr(0, line.find_last_not_of(blanks) + 1);
}

/// The `12:` that `srun --label` puts first, or nothing.
std::string_view rank_label(std::string_view line) {
  const std::size_t digits = line.find_first_not_of("0123456789");
  const bool fits = digits >= 1 && digits <= 6 && (digits == 1 || line.front() != '0');
  return fits && line.substr(digits).starts_with(": ") ? line.substr(0, digits + 1) : "";
}

/// A rank looks like a row's offset, but it is the same on the next line, or starts a message.
void drop_rank_labels(std::vector<Line>& lines) {
  std::set<std::string, std::less<>> ranks;
  std::string_view previous;
  for (const Line& line : lines) {
    const std::string_view label = rank_label(line.text);
    if (!label.empty() && (label == previous || line.text.find(" mlx5: ") != std::string::npos)) {
      ranks.emplace(label);
    }
    previous = label;
  }
  for (Line& line : lines) {
    const std::string_view label = rank_label(line.text);
    if (ranks.contains(label)) {
      line.text.erase(0, line.text.find_first_not_of(blanks, label.size()));
    }
  }
}

}  // namespace

std::vector<Line> lines_of(std::string_view text) {
  const std::string plain = plain_text(text);
  text = plain;
  std::vector<Line> lines;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    const std::string_view line = unquoted(text.substr(0, end));
    if (!line.empty() || lines.empty() || !lines.back().text.empty()) {
      lines.push_back({number, std::string(line)});
    }
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  drop_rank_labels(lines);
  return lines;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

}  // namespace belfry::cli::decode
