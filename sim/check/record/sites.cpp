// Numbers the call stacks from which a PE reports.
#include <execinfo.h>
#include <fmt/core.h>

#include <optional>
#include <string>

#include "hal/base/symbols.hpp"
#include "sim/check/record/notes.hpp"

namespace belfry::sim::check {

std::uint32_t Reporter::site_of(const void* code) {
  constexpr int deepest = 24;
  std::array<void*, deepest> frames;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  frames[0] = const_cast<void*>(code);
  const int depth = code != nullptr ? 1 : backtrace(frames.data(), deepest);
  std::uint64_t hash = 0;
  for (void* frame : std::span(frames).first(depth)) {
    hash = (hash ^ number_of(frame) ^ hash >> 32) * 0x9e3779b97f4a7c15;
  }
  const std::scoped_lock lock(sites_mutex_);
  std::uint32_t& site = sites_[hash];
  if (site == 0) site = define_site(std::span(frames).first(depth));
  return site;
}

std::uint32_t Reporter::define_site(std::span<void* const> frames) {
  std::string lines;
  for (void* frame : frames) {
    // A return address is past its call, and perhaps on the next line.
    if (const std::optional<hal::CodePlace> place = hal::place_of(number_of(frame) - 1)) {
      lines += fmt::format("{:x} {}\n", place->offset, place->module);
    }
  }
  const auto site = static_cast<std::uint32_t>(sites_.size());
  send_for_pe({.kind = Event::Kind::site, .site = site}, std::as_bytes(std::span(lines)));
  return site;
}

}  // namespace belfry::sim::check
