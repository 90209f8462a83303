#include "src/cli/decode/rows.hpp"

#include <algorithm>

namespace belfry::cli::decode {
namespace {

/// Numbers of one width, with only blanks between them.
struct Run {
  std::size_t start;
  std::size_t end;
  std::size_t width;
  std::size_t count;

  [[nodiscard]] std::size_t digits() const { return width * count; }
  [[nodiscard]] bool is_whole() const { return digits() % row_digits == 0; }
  /// Shorter runs turn up in dates and prose.
  [[nodiscard]] bool is_long() const { return count >= (width == word_digits ? 2 : 4); }
};

bool only_blanks(std::string_view text) {
  return text.find_first_not_of(blanks) == std::string_view::npos;
}

/// Whether the digits from `start` to `end` belong to an offset, a time of day or a fraction.
bool is_part_of_label(std::string_view line, std::size_t start, std::size_t end) {
  const std::string_view after = line.substr(end);
  if (after.starts_with(':') || (after.size() > 1 && after[0] == '.' && is_digit(after[1]))) {
    return true;
  }
  return start >= 2 && is_digit(line[start - 2]) &&
         (line[start - 1] == '.' || (line[start - 1] == ':' && end - start == 2));
}

std::vector<Run> runs_of(std::string_view line) {
  std::vector<Run> runs;
  std::size_t last_end = 0;
  for (std::size_t end = 0; end < line.size();) {
    if (!is_alphanumeric(line[end])) {
      end += line.substr(end).starts_with("\\n") ? 2 : 1;  // As a log in JSON ends a line.
      continue;
    }
    const std::size_t start = end;
    while (end < line.size() && is_hex_digit(line[end])) ++end;
    std::size_t width = end - start;
    while (end < line.size() && is_alphanumeric(line[end])) ++end;
    const bool adjoins = !runs.empty() && runs.back().end == last_end &&
                         only_blanks(line.substr(last_end, start - last_end));
    last_end = end;
    // Another process's message can start right after a row's last digit.
    const bool runs_on = adjoins && runs.back().width == word_digits &&
                         runs.back().count % 4 == 3 && width >= word_digits &&
                         end - start > std::max(width, word_digits + 1);
    if (runs_on) {
      width = word_digits;
    } else if (width != end - start || is_part_of_label(line, start, end)) {
      continue;
    }
    if (adjoins && runs.back().width == width) {
      runs.back().end = start + width;
      ++runs.back().count;
    } else if (width == 2 || width == 4 || width == word_digits) {
      runs.push_back({start, start + width, width, 1});
    }
  }
  return runs;
}

std::string_view first_word(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_first_of(blanks));
}

std::string_view last_word(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(blanks) + 1);
  return text.substr(text.find_last_of(blanks) + 1);
}

bool is_row_offset(std::string_view word) {
  return word.size() == word_digits + 1 && word.ends_with("0:") &&
         std::ranges::all_of(word.substr(0, word_digits), is_hex_digit);
}

/// Whether `word`, next to a run, would have been part of it but for a slip of the finger.
bool is_mistyped(std::string_view word, const Run& run) {
  const auto digits = static_cast<std::size_t>(std::ranges::count_if(word, is_hex_digit));
  return word.size() + 1 >= run.width && word.size() <= run.width + 1 &&
         digits + 1 >= word.size() && std::ranges::all_of(word, is_alphanumeric) &&
         std::ranges::any_of(word, is_digit);
}

/// libmthca prints each word after its offset: "[1c] ff100000".
bool is_indexed_word(std::string_view line, const Run& run) {
  if (run.width != word_digits || run.count != 1 || run.start < 5) return false;
  const std::string_view index = line.substr(run.start - 5, 5);
  return index[0] == '[' && (index[1] == ' ' || index[1] == '1') && is_hex_digit(index[2]) &&
         index.ends_with("] ");
}

std::string_view before_comment(std::string_view line) {
  for (std::size_t i = 0; i < line.size(); ++i) {
    const std::string_view rest = line.substr(i);
    const bool is_first = i == 0 || blanks.find(line[i - 1]) != std::string_view::npos;
    if (rest.starts_with("/*") || (is_first && (rest.starts_with('#') || rest.starts_with("//")))) {
      return line.substr(0, i);
    }
  }
  return line;
}

}  // namespace

std::vector<Piece> split_at_rows(std::string_view line) {
  line = before_comment(line);
  std::vector<Piece> pieces;
  std::size_t done = 0;
  for (const Run& run : runs_of(line)) {
    const bool is_indexed = is_indexed_word(line, run);
    if (!run.is_long() && !is_indexed) continue;
    const std::string_view before = last_word(line.substr(done, run.start - done));
    if ((!run.is_whole() && !is_indexed) || is_mistyped(before, run) ||
        is_mistyped(first_word(line.substr(run.end)), run)) {
      return {};
    }
    const std::size_t start = is_row_offset(before) ? before.data() - line.data() : run.start;
    pieces.push_back({line.substr(done, start - done), false});
    pieces.push_back({line.substr(start, run.end - start), true});
    done = run.end;
  }
  if (!pieces.empty()) pieces.push_back({line.substr(done), false});
  return pieces;
}

bool resembles_row(std::string_view line) {
  std::size_t digits = 0;
  for (const Run& run : runs_of(line)) {
    // A list of ranks, such as NCCL's rings, has no 00.
    const bool has_zero =
        line.substr(run.start, run.end - run.start).find("00") != std::string_view::npos;
    if (run.is_long() && has_zero) digits += run.digits();
  }
  // An oops shows the failed instruction among 64 bytes of code.
  return digits >= row_digits / 2 && line.find("Code: ") == std::string_view::npos;
}

std::string take_unwrapped(std::span<const Line>& lines) {
  const std::string& first = lines.front().text;
  lines = lines.subspan(1);
  std::size_t digits = 0;
  std::size_t width = 0;
  if (!is_row_offset(last_word(first))) {
    const std::vector<Run> runs = runs_of(first);
    if (runs.empty() || runs.back().end != first.size() || runs.back().is_whole()) return first;
    const Run& run = runs.back();
    const std::string_view before = last_word(std::string_view(first).substr(0, run.start));
    if (run.count < 2 && !is_row_offset(before)) return first;
    digits = run.digits() % row_digits;
    width = run.width;
  }
  if (before_comment(first).size() != first.size()) return first;

  std::string joined = first;
  for (std::size_t i = 0; i < lines.size() && digits < row_digits; ++i) {
    const std::string& next = lines[i].text;
    const std::vector<Run> runs = runs_of(next);
    if (runs.empty() || runs.front().start != 0 || (width != 0 && runs.front().width != width)) {
      break;
    }
    width = runs.front().width;
    digits += runs.front().digits();
    joined += ' ' + next;
    if (digits == row_digits) {
      lines = lines.subspan(i + 1);
      return joined;
    }
    if (runs.front().end != next.size()) break;
  }
  return first;
}

}  // namespace belfry::cli::decode
