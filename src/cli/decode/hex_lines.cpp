#include "src/cli/decode/hex_lines.hpp"

#include <algorithm>
#include <utility>

#include "src/cli/decode/rows.hpp"

namespace belfry::cli::decode {
namespace {

using Kind = HexLine::Kind;

std::size_t digits_in(const HexLine& line) {
  std::size_t digits = 0;
  for (const Number& number : line.numbers) digits += number.digits.size();
  return digits;
}

/// Whether its numbers are written as a dump's are, unlike those of a table or a stack trace.
bool is_regular(const HexLine& line) {
  if (line.numbers.empty()) return true;  // The last offset of od and hexdump.
  const std::size_t width = line.numbers.front().digits.size();
  if (std::ranges::any_of(line.numbers, &Number::prefixed)) return true;
  return std::ranges::all_of(line.numbers,
                             [&](const Number& n) { return n.digits.size() == width; }) &&
         (width == 2 || width == 4 || width == 8 || width % 32 == 0 ||
          (width == 16 && !line.offset.empty()));
}

/// What `whole` holds if its rows are found by their shape. Nothing if that reading is no better.
std::vector<HexLine> read_rows(std::string_view text, const HexLine& whole, bool is_log) {
  // The column of characters may spell anything, even a row or a driver's heading.
  const std::vector<Piece> pieces = split_at_rows(text.substr(0, text.size() - whole.characters));
  std::vector<HexLine> lines;
  std::size_t rows = 0;
  std::size_t digits = 0;
  for (const Piece& piece : pieces) {
    if (piece.is_row) {
      lines.push_back(read_line(std::string(piece.text), whole.number, 0));
      digits += digits_in(lines.back());
      ++rows;
    } else if (driver_heading(lower_case(piece.text))) {
      lines.push_back(read_text(piece.text, whole.number));
    }
  }
  const bool adds_heading = lines.size() > rows && digits == digits_in(whole);
  const bool adds_rows = rows > 1 && digits > digits_in(whole);
  // A prefix may end in a number, as "(worker pid=44)" does.
  const bool drops_prefix =
      rows == 1 && ((is_log && !is_regular(whole)) || pieces.front().text.ends_with(") "));
  if (whole.kind == Kind::data && !adds_heading && !adds_rows && !drops_prefix) lines.clear();
  return lines;
}

bool have_one_form(const HexLine& a, const HexLine& b) {
  if (b.kind == Kind::repeat || b.kind == Kind::blank ||
      (b.kind == Kind::data && b.numbers.empty()))
    return true;
  if (b.kind != Kind::data || a.numbers.empty() || a.offset.empty() != b.offset.empty())
    return false;
  const Number& x = a.numbers.front();
  const Number& y = b.numbers.front();
  return x.prefixed == y.prefixed && (x.prefixed || x.digits.size() == y.digits.size());
}

/// Turns into text the numbers that are too few to be a dump, and lists of ranks, which unlike a
/// dump's bytes include no 00.
void drop_stray_numbers(std::span<HexLine> lines) {
  constexpr std::size_t least_digits = 32;
  for (std::size_t start = 0, end = 0; start < lines.size(); start = end) {
    end = start + 1;
    if (lines[start].kind != Kind::data && lines[start].kind != Kind::repeat) continue;
    while (end < lines.size() && have_one_form(lines[start], lines[end])) ++end;
    const std::span<HexLine> block = lines.subspan(start, end - start);
    std::size_t digits = 0;
    bool is_dump = false;
    for (const HexLine& line : block) {
      digits += digits_in(line);
      is_dump |=
          !line.offset.empty() || std::ranges::any_of(line.numbers, [](const Number& number) {
            return number.digits.size() > 2 ||
                   number.digits.find_first_not_of('0') == std::string::npos;
          });
    }
    const bool is_announced = start != 0 && lines[start - 1].kind == Kind::heading &&
                              lines[start - 1].subject != Subject::cqe &&
                              digits >= least_digits / 2;
    if (is_announced || (digits >= least_digits && is_dump)) continue;
    for (HexLine& line : block) {
      if (line.kind != Kind::blank) line = {line.number, Kind::text};
    }
  }
}

}  // namespace

std::vector<HexLine> read_lines(std::span<const Line> lines, bool is_log) {
  constexpr std::size_t cqe_digits = 128;
  std::vector<HexLine> read;
  std::size_t bare_digits = 0;
  std::size_t cqe_digits_due = 0;
  while (!lines.empty()) {
    const std::size_t number = lines.front().number;
    const std::string text = take_unwrapped(lines);
    const HexLine whole = read_line(text, number, bare_digits);
    std::vector<HexLine> parts = read_rows(text, whole, is_log);
    if (parts.empty()) parts.push_back(whole);
    for (HexLine& line : parts) {
      const bool is_damaged =
          line.kind == Kind::flawed || (line.kind == Kind::data && !is_regular(line));
      // A damaged row matters in a WQE, but a CQE can do without all but its last row.
      if (is_log && is_damaged && (cqe_digits_due != 0 || !resembles_row(text)))
        line = read_text(text, number);
      if (line.kind == Kind::flawed) fail_at(number, line.flaw);
      if (line.kind == Kind::heading && !line.by_driver && !read.empty() && read.back().by_driver &&
          read.back().subject != Subject::cqe) {
        line.subject = read.back().subject;  // The rest of a driver's heading, wrapped.
      }
      if (line.kind == Kind::heading)
        cqe_digits_due = line.subject == Subject::cqe ? cqe_digits : 0;
      if (line.kind == Kind::data) {
        bare_digits = line.bare_offset && !line.numbers.empty() ? line.offset.size() : 0;
        cqe_digits_due -= std::min(cqe_digits_due, digits_in(line));
      }
      read.push_back(std::move(line));
    }
  }
  if (is_log) drop_stray_numbers(read);
  return read;
}

}  // namespace belfry::cli::decode
