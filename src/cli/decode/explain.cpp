#include "src/cli/decode/explain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <belfry/hal/base/error.hpp>

#include "src/cli/decode/dumps.hpp"
#include "src/cli/decode/reports.hpp"

namespace belfry::cli::decode {
namespace {

/// What has been assumed about the text.
std::string assumptions(const Hex& hex, const Options& options) {
  std::string text;
  if (!hex.skipped.empty()) {
    constexpr std::size_t most_listed = 10;
    text += "Skipped as text: line";
    for (std::size_t i = 0; i < std::min(hex.skipped.size(), most_listed); ++i) {
      text += fmt::format("{} {}", i == 0 ? "" : ",", hex.skipped[i]);
    }
    text += hex.skipped.size() > most_listed ? " and more\n" : "\n";
  }
  if (hex.unpadded_width) {
    text += fmt::format("Numbers lack leading zeros; each is taken for {} hex digits\n",
                        2 * *hex.unpadded_width);
  }
  if (hex.order == Order::little && !options.order) {
    text +=
        "Words are taken as little-endian, as gdb, od and hexdump print them (--order big if "
        "not)\n";
  }
  return text.empty() ? text : text + '\n';
}

/// A word dump does not show whether it was the printer or the builder that reversed the bytes.
std::string doubt_about_order(std::span<const Line> lines, Order used, const Options& options,
                              bool is_log) {
  const Order other = used == Order::big ? Order::little : Order::big;
  const Counts reversed = read_dumps(read_hex(lines, other, is_log), options, is_log).counts;
  if (reversed.valid == 0 || reversed.invalid != 0) return "";
  return fmt::format(
      "The byte order is ambiguous: with each word reversed, all are valid. If the words were "
      "printed {}, use --order {}. If not, whoever built them left out the conversion to "
      "big-endian.\n",
      other == Order::little ? "as a little-endian host's integers" : "in the order of memory",
      other == Order::little ? "little" : "big");
}

/// The first line that a driver printed above a dump of an error, if any.
const Line* find_error_heading(std::span<const Line> lines) {
  const auto found = std::ranges::find_if(lines, [](const Line& line) {
    return driver_heading(lower_case(line.text)).value_or(Subject::wqe) != Subject::wqe;
  });
  return found == lines.end() ? nullptr : &*found;
}

/// A piece of a log may have lost its heading. Then only a CQE in it excuses its other numbers.
Hex read_hex_or_log(std::span<const Line> lines, const Options& options, bool& is_log) {
  try {
    return read_hex(lines, options.order, is_log);
  } catch (const Error&) {
    if (is_log) throw;
    Hex hex = read_hex(lines, options.order, true);
    const Contents contents = read_dumps(hex, options, true);
    if (contents.cqes.empty() || contents.counts.wqes() + contents.counts.ambiguous != 0) throw;
    is_log = true;
    return hex;
  }
}

std::string why_nothing_is_found(std::span<const Line> lines, const Hex& hex) {
  if (const Line* heading = find_error_heading(lines)) {
    return fmt::format(
        "line {} announces a dump, but no whole WQE or last row of a CQE follows; paste all of its "
        "rows",
        heading->number);
  }
  if (!hex.dumps.empty())
    return "the hex holds no completion; give a CQE that the card has written, with its last 16 "
           "bytes";
  for (const Line& line : lines) {
    if (line.text.find("op_mod(") == std::string::npos) continue;
    return fmt::format(
        "line {} is about a firmware command, whose syndromes are not those of a completion; give "
        "a WQE, a CQE or a completion's error",
        line.number);
  }
  return fmt::format(
      "{}; give a WQE or a CQE, such as 00000008 00010103 ..., or a log of a failed completion",
      hex.skipped.empty() ? "there is no hex"
                          : fmt::format("line {} is not hex, nor is any other", hex.skipped[0]));
}

void mark_failed_wqes(std::span<Section> sections, std::span<const Completion> completions) {
  std::set<std::pair<std::uint32_t, std::uint32_t>> failed;
  for (const Completion& completion : completions) {
    if (completion.failed && completion.qpn && completion.index && completion.is_receive != true) {
      failed.emplace(*completion.qpn, *completion.index);
    }
  }
  for (Section& section : sections) {
    if (section.wqe && failed.contains({section.wqe->qpn, section.wqe->index})) {
      section.text +=
          "  Note: this is the WQE that failed; an error completion has its QP number and index\n";
    }
  }
}

std::string totals(const Counts& counts) {
  std::string text;
  const auto add = [&](std::size_t count, std::string_view one, std::string_view many) {
    if (count != 0)
      text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, count == 1 ? one : many);
  };
  add(counts.errors, "error completion", "error completions");
  add(counts.successes, "successful completion", "successful completions");
  add(counts.unchecked, "WQE not checked", "WQEs not checked");
  add(counts.ambiguous, "ambiguous", "ambiguous");
  if (!text.empty()) text += '\n';
  if (counts.valid + counts.invalid != 0)
    text += fmt::format("{} valid, {} invalid\n", counts.valid, counts.invalid);
  return text;
}

}  // namespace

Explanation explain(std::string_view text, const Options& options) {
  const std::vector<Line> lines = lines_of(text);
  const std::vector<Completion> reports = find_reports(lines);
  bool is_log = !reports.empty() || find_error_heading(lines) != nullptr;
  Hex hex = read_hex_or_log(lines, options, is_log);
  auto [sections, completions, counts] = read_dumps(hex, options, is_log);
  completions.insert(completions.end(), reports.begin(), reports.end());
  if (completions.empty() && counts.wqes() + counts.ambiguous == 0)
    throw Error(why_nothing_is_found(lines, hex));

  merge_reports(completions);
  counts.errors = std::ranges::count_if(completions, &Completion::failed);
  counts.successes = completions.size() - counts.errors;
  mark_failed_wqes(sections, completions);
  std::multimap<std::size_t, std::string> paragraphs;
  for (Section& section : sections) paragraphs.emplace(section.line, std::move(section.text));
  for (const auto& group : group_alike(completions)) {
    paragraphs.emplace(group.front()->line, explain_alike(group));
  }

  std::set<std::size_t> understood;
  for (const Completion& report : reports) {
    for (std::size_t line = report.line; line <= report.last_line; ++line) understood.insert(line);
  }
  std::erase_if(hex.skipped, [&](std::size_t line) { return !understood.insert(line).second; });

  Explanation result{assumptions(hex, options), counts};
  for (const auto& [line, paragraph] : paragraphs) result.text += paragraph + '\n';
  result.text += totals(counts);
  if (counts.invalid != 0 && hex.order && !options.order) {
    result.text += doubt_about_order(lines, *hex.order, options, is_log);
  }
  return result;
}

}  // namespace belfry::cli::decode
