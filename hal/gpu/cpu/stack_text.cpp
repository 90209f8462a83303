#include "hal/gpu/cpu/stack_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string_view>
#include <system_error>

#include "hal/base/scheduler.hpp"

namespace belfry::hal::executor {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
}

/// A PE does not know where Belfry is installed, so this goes by what every installation shares.
bool is_the_programs(const SourceFrame& frame, const CodePlace& place) {
  constexpr std::array<std::string_view, 6> folders{"/belfry-source/",   "/include/belfry/",
                                                    "/include/hip/",     "/include/rocshmem/",
                                                    "/include/nvshmem/", "/include/c++/"};
  // Names come first, because addr2line 2.40 may take a header for the main file under DWARF 5.
  if (place.module.ends_with("/libbelfry.so") ||
      starts_with_any(frame.function,
                      {"belfry::hal::", "belfry::detail::", "belfry::on_cpu::", "belfry_cpu::",
                       "belfry::nvshmem::", "rocshmem::", "std::", "__wrap___sanitizer_"})) {
    return false;
  }
  if (frame.line == 0) return !frame.function.starts_with("belfry::");
  return std::ranges::none_of(
      folders, [&](auto folder) { return frame.file.find(folder) != std::string::npos; });
}

/// The program's author never called these: the call was inlined, or the lane was pre-empted.
bool is_the_executors(const SourceFrame& frame) {
  return starts_with_any(frame.function, {"belfry::hal::", "__wrap___sanitizer_"}) &&
         (frame.line == 0 || frame.file.starts_with("/belfry-source/"));
}

std::string frame_line(const SourceFrame& frame, const CodePlace& place) {
  const std::string function = frame.function.empty() ? "(unknown)" : frame.function;
  if (frame.line != 0) {
    return fmt::format("      {} at {}:{}\n", function, nearby_path(frame.file), frame.line);
  }
  const std::string module = place.module.substr(place.module.rfind('/') + 1);
  return frame.function.empty()
             ? fmt::format("      {} in {}+{:#x}\n", function, module, place.offset)
             : fmt::format("      {} in {}\n", function, module);
}

}  // namespace

StackReader::StackReader(std::vector<CodePlace> places) {
  const OwnCalls own;
  std::map<std::string, std::vector<std::uint64_t>> offsets;
  for (CodePlace& place : places) {
    const auto [entry, is_new] = frames_.try_emplace(std::move(place), 1);
    if (is_new) offsets[entry->first.module].push_back(entry->first.offset);
  }
  try {
    for (const auto& [module, wanted] : offsets) {
      for (std::size_t i = 0; std::vector<SourceFrame> & found : source_frames(module, wanted)) {
        const CodePlace place{module, wanted[i++]};
        if (!found.empty()) frames_[place] = std::move(found);
      }
    }
  } catch (const std::system_error& error) {
    fmt::print(stderr, "belfry: warning: call stacks have no names: {}; install binutils\n",
               error.what());
  }
}

StackText StackReader::read(std::span<const CodePlace> stack) const {
  constexpr std::size_t most_frames = 16;
  StackText text;
  std::size_t frames = 0;
  std::string all;
  for (const CodePlace& place : stack) {
    for (const SourceFrame& frame : frames_.at(place)) {
      text.pauses |= frame.function == "belfry::hal::executor::pause";
      if (is_the_programs(frame, place)) {
        if (++frames <= most_frames) text.frames += frame_line(frame, place);
      } else if (frames == 0) {
        all += frame_line(frame, place);
        text.callee = is_the_executors(frame) ? "" : frame.function;
      }
    }
  }
  if (frames > most_frames) text.frames += "      and more\n";
  // Without debug information, a kernel that was inlined into its launch has no frame.
  if (frames == 0) text = {.callee = "", .pauses = text.pauses, .frames = all};
  // Inline namespaces and the like mean nothing to the program's author.
  if (const std::size_t colon = text.callee.rfind(':'); colon != std::string::npos) {
    text.callee.erase(0, colon + 1);
  }
  return text;
}

}  // namespace belfry::hal::executor
