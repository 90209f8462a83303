// Numbers the call stacks from which a PE reports.
#include <fmt/core.h>

#include <mutex>
#include <optional>
#include <string>

#include "hal/base/symbols.hpp"
#include "sim/check/record/notes.hpp"

namespace belfry::sim::check {

[[gnu::noinline]] std::uint32_t Reporter::site_of(const void* code) {
  // Asking for it saves the callers' frame pointer here, where the unwinder looks for it.
  const void* volatile frame_pointer = __builtin_frame_address(0);
  static_cast<void>(frame_pointer);
  const Notes::Range stack = notes().stack;
  const std::scoped_lock lock(sites_lock_);
  std::span<const std::uintptr_t> frames =
      unwinder_.walk({number_of(__builtin_return_address(0)), number_of(__builtin_dwarf_cfa())},
                     stack.start, stack.end);
  const std::uintptr_t innermost = number_of(code);
  if (code != nullptr) {
    while (!frames.empty() && frames.front() != innermost) frames = frames.subspan(1);
    if (frames.empty()) frames = {&innermost, 1};
  }
  std::uint64_t hash = 0;
  for (const std::uintptr_t frame : frames) hash = (hash ^ frame ^ hash >> 32) * 0x9e3779b97f4a7c15;
  std::uint32_t& site = sites_[hash];
  if (site == 0) site = define_site(frames);
  return site;
}

[[gnu::noinline]] std::uint32_t Reporter::define_site(std::span<const std::uintptr_t> frames) {
  std::string lines;
  for (const std::uintptr_t frame : frames) {
    const auto [line, is_new] = frame_lines_.try_emplace(frame);
    // A return address is past its call, and perhaps on the next line.
    if (const auto place = is_new ? hal::place_of(frame - 1) : std::nullopt)
      line->second = fmt::format("{:x} {}\n", place->offset, place->module);
    if (lines.size() + line->second.size() > Channel::longest_payload) break;
    lines += line->second;
  }
  const auto site = static_cast<std::uint32_t>(sites_.size());
  send_for_pe({.kind = Event::Kind::site, .site = site}, std::as_bytes(std::span(lines)));
  return site;
}

}  // namespace belfry::sim::check
