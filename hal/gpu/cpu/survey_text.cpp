// A survey of lanes as text: for another process, and for people.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iomanip>
#include <sstream>
#include <tuple>
#include <utility>

#include "hal/gpu/cpu/stack_text.hpp"
#include "hal/gpu/cpu/survey.hpp"

namespace belfry::hal::executor {
namespace {

/// The number of runs that people are shown. One more is kept, to show that there are more.
constexpr std::size_t most_runs = 6;

void write_set(std::ostream& out, const NumberSet& set) {
  // Merging groups closes gaps, so more runs travel than will be shown.
  std::size_t left = std::min(set.runs.size(), 10 * most_runs);
  out << left << ' ';
  for (auto run = set.runs.begin(); left-- != 0; ++run) {
    out << run->first << ' ' << run->second << ' ';
  }
}

void read_set(std::istream& in, NumberSet& set) {
  std::size_t count = 0;
  in >> count;
  for (std::uint64_t first = 0, last = 0; count-- != 0 && in >> first >> last;)
    set.add(first, last);
}

std::string encode_all(const Survey& survey) {
  std::ostringstream out;
  std::string module;
  for (const KernelSurvey& kernel : survey) {
    out << kernel.blocks_in_grid << ' ' << kernel.threads_in_block << ' ' << kernel.blocks_started
        << ' ' << kernel.stopped << ' ' << kernel.lanes_left_out << ' ' << kernel.groups.size()
        << ' ';
    for (const LaneGroup& group : kernel.groups) {
      out << static_cast<unsigned>(group.state) << ' ' << group.lanes << ' ';
      write_set(out, group.blocks);
      write_set(out, group.threads);
      out << group.stack.size() << ' ';
      for (const CodePlace& place : group.stack) {
        // An empty name repeats the one before.
        const bool same = std::exchange(module, place.module) == place.module;
        out << std::quoted(same ? "" : module) << ' ' << place.offset << ' ';
      }
    }
  }
  return out.str();
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// "block 3", or "blocks 0-2, 5".
std::string show_set(const NumberSet& set, std::string_view noun) {
  const bool one = set.runs.size() == 1 && set.runs.begin()->first == set.runs.begin()->second;
  std::string text = fmt::format("{}{} ", noun, one ? "" : "s");
  for (std::size_t shown = 0; const auto& [first, last] : set.runs) {
    if (shown != 0) text += ", ";
    if (shown++ == most_runs) return text + "...";
    text += first == last ? fmt::format("{}", first) : fmt::format("{}-{}", first, last);
  }
  return text;
}

/// The groups that read the same. They differ in Belfry's frames, or in the place within a line.
struct ShownGroup {
  LaneState state;
  StackText stack;
  std::uint64_t lanes = 0;
  NumberSet blocks{};
  NumberSet threads{};

  [[nodiscard]] std::string text() const {
    constexpr std::array<std::string_view, 6> states{
        "running or spinning",         "not yet started",
        "waiting in a wave operation", "waiting at a block barrier",
        "waiting at a named barrier",  "waiting at a grid barrier"};
    const bool polls = state == LaneState::runnable && stack.pauses;
    return fmt::format("    {} ({}; {}) {}{}{}\n{}", counted(lanes, "thread"),
                       show_set(blocks, "block"), show_set(threads, "thread"),
                       polls ? "polling" : states.at(static_cast<std::size_t>(state)),
                       stack.callee.empty() ? "" : " in ", stack.callee, stack.frames);
  }
};

std::vector<ShownGroup> merge_groups(const KernelSurvey& kernel, const StackReader& reader) {
  std::map<std::tuple<LaneState, std::string, std::string>, ShownGroup> merged;
  for (const LaneGroup& group : kernel.groups) {
    const StackText stack = reader.read(group.stack);
    ShownGroup& shown =
        merged
            .try_emplace({group.state, stack.callee, stack.frames}, ShownGroup{group.state, stack})
            .first->second;
    shown.stack.pauses |= stack.pauses;
    shown.lanes += group.lanes;
    for (const auto& [first, last] : group.blocks.runs) shown.blocks.add(first, last);
    for (const auto& [first, last] : group.threads.runs) shown.threads.add(first, last);
  }
  std::vector<ShownGroup> groups;
  groups.reserve(merged.size());
  for (auto& [key, group] : merged) groups.push_back(std::move(group));
  return groups;
}

/// Keeps the smallest and the largest, since a few lanes often hold up many. Gives how many lanes
/// it left out.
template <class Group>
std::uint64_t keep_extremes(std::vector<Group>& groups, std::size_t most) {
  std::ranges::sort(groups, {}, [](const Group& group) {
    return std::tie(group.lanes, group.blocks.runs, group.threads.runs);
  });
  if (groups.size() <= most) return 0;
  const auto first = groups.begin() + static_cast<std::ptrdiff_t>(most / 2);
  const auto last = first + static_cast<std::ptrdiff_t>(groups.size() - most);
  std::uint64_t lanes = 0;
  std::for_each(first, last, [&](const Group& group) { lanes += group.lanes; });
  groups.erase(first, last);
  return lanes;
}

std::string describe_kernel(const KernelSurvey& kernel, const StackReader& reader) {
  constexpr std::size_t most_groups = 12;
  std::string text = fmt::format("  a kernel of {} of {}", counted(kernel.blocks_in_grid, "block"),
                                 counted(kernel.threads_in_block, "thread"));
  if (!kernel.stopped) return text + ", whose stream did not answer SIGURG\n";
  if (const std::uint64_t left = kernel.blocks_in_grid - kernel.blocks_started; left != 0) {
    text += fmt::format(", with {} not yet started", counted(left, "block"));
  }
  text += ":\n";
  std::vector<ShownGroup> groups = merge_groups(kernel, reader);
  const std::uint64_t left_out = kernel.lanes_left_out + keep_extremes(groups, most_groups);
  for (const ShownGroup& group : groups) text += group.text();
  if (left_out != 0) text += fmt::format("    and {} elsewhere\n", counted(left_out, "thread"));
  return text;
}

}  // namespace

std::string encode(Survey survey, std::size_t most_bytes) {
  std::string text = encode_all(survey);
  for (std::size_t most_groups = 1024; text.size() > most_bytes && most_groups != 0;) {
    most_groups /= 2;
    for (KernelSurvey& kernel : survey) {
      kernel.lanes_left_out += keep_extremes(kernel.groups, most_groups);
    }
    text = encode_all(survey);
  }
  return text.substr(0, most_bytes);
}

Survey decode_survey(std::string_view text) {
  std::istringstream in{std::string(text)};
  Survey survey;
  std::string module;
  for (;;) {
    KernelSurvey kernel;
    std::size_t groups = 0;
    in >> kernel.blocks_in_grid >> kernel.threads_in_block >> kernel.blocks_started >>
        kernel.stopped >> kernel.lanes_left_out >> groups;
    for (unsigned state = 0; groups-- != 0 && in >> state;) {
      LaneGroup& group = kernel.groups.emplace_back();
      if (state > static_cast<unsigned>(LaneState::grid_barrier)) return survey;
      group.state = static_cast<LaneState>(state);
      in >> group.lanes;
      read_set(in, group.blocks);
      read_set(in, group.threads);
      std::size_t depth = 0;
      in >> depth;
      for (CodePlace place; depth-- != 0 && in >> std::quoted(place.module) >> place.offset;) {
        if (!place.module.empty()) module = place.module;
        group.stack.push_back({module, place.offset});
      }
    }
    if (!in) return survey;
    survey.push_back(std::move(kernel));
  }
}

std::vector<std::string> describe(const std::vector<Survey>& surveys) {
  constexpr std::size_t most_kernels = 8;
  std::vector<CodePlace> places;
  for (const Survey& survey : surveys) {
    for (const KernelSurvey& kernel : survey) {
      for (const LaneGroup& group : kernel.groups) {
        places.insert(places.end(), group.stack.begin(), group.stack.end());
      }
    }
  }
  const StackReader reader(std::move(places));
  std::vector<std::string> texts;
  for (const Survey& survey : surveys) {
    std::string& text = texts.emplace_back();
    const std::size_t shown = std::min(survey.size(), most_kernels);
    for (std::size_t i = 0; i < shown; ++i) text += describe_kernel(survey[i], reader);
    if (shown != survey.size()) {
      text += fmt::format("  and {}\n", counted(survey.size() - shown, "more kernel"));
    }
  }
  return texts;
}

}  // namespace belfry::hal::executor
