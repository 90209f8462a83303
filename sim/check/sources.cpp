#include "sim/check/sources.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <iterator>

namespace belfry::sim::check {
namespace {

std::string api_name(const std::string& function) {
  std::string name = function.substr(function.rfind(':') + 1);
  name = name.substr(0, name.find('.'));  // g++ names a function's parts as in "f.cold".
  if (name.starts_with("pshmem_")) return name.substr(1);
  const bool is_api = name.starts_with("shmem_") || name.starts_with("rocshmem_") ||
                      name.starts_with("nvshmem_") || name.starts_with("nvshmemx_") ||
                      name.starts_with("MPI_") || name.starts_with("hip") ||
                      name.starts_with("cuda");
  return is_api ? name : "";
}

std::vector<hal::CodePlace> places_in(std::string_view frames) {
  std::vector<hal::CodePlace> places;
  for (std::size_t end = 0; (end = frames.find('\n')) != std::string_view::npos;
       frames.remove_prefix(end + 1)) {
    const std::string_view line = frames.substr(0, end);
    hal::CodePlace& place = places.emplace_back();
    std::from_chars(line.data(), line.data() + line.size(), place.offset, 16);
    place.module = line.substr(line.find(' ') + 1);
  }
  return places;
}

/// The libraries that start threads and call back, and Belfry's stand-in for the first.
bool is_runtime(const std::string& module) {
  constexpr std::array names{"/libc.so", "/libstdc++.so", "/libgomp.so", "/ld-linux"};
  return module.starts_with("/proc/") || std::ranges::any_of(names, [&](const char* name) {
           return module.find(name) != std::string::npos;
         });
}

/// For a frame that has no line to tell by.
bool is_named_as_the_programs(const std::string& function) {
  constexpr std::array prefixes{"belfry", "rocshmem::", "std::", "__", "_start"};
  return !function.empty() && api_name(function).empty() &&
         std::ranges::none_of(prefixes, [&](const char* own) { return function.starts_with(own); });
}

}  // namespace

std::string StackFrame::text() const {
  if (!file.empty()) return fmt::format("{}:{}", file, line);
  return function.empty() ? "(unknown)" : function + " (no line)";
}

SiteId Sources::intern(std::string_view frames) {
  const auto [entry, is_new] = ids_.try_emplace(std::string(frames), frames_.size());
  if (is_new) frames_.emplace_back(entry->first);
  return entry->second;
}

std::set<std::string> Sources::modules() const {
  std::set<std::string> all;
  for (const std::string_view site : frames_) {
    for (hal::CodePlace& place : places_in(site)) all.insert(std::move(place.module));
  }
  return all;
}

const Location& Sources::locate(SiteId site) {
  if (const auto known = locations_.find(site); known != locations_.end()) return known->second;
  Location location;
  std::vector<StackFrame>& stack = location.stack;
  for (const hal::CodePlace& place : places_in(frames_.at(site))) {
    if (is_runtime(place.module)) continue;
    for (const DebugInfo::Frame& frame : debug_info_->frames_at(place)) {
      const bool has_head = !location.file.empty();
      if (frame.is_the_programs) {
        if (!has_head) stack.clear();
        StackFrame own{hal::nearby_path(frame.file), frame.line, frame.function};
        if (std::ranges::count(stack, own) == 0) stack.push_back(std::move(own));
        static_cast<StackFrame&>(location) = stack.front();
      } else if (std::string callee = api_name(frame.function); !has_head && !callee.empty()) {
        location.callee = std::move(callee);
        stack.clear();
      } else if (frame.line == 0 && is_named_as_the_programs(frame.function)) {
        stack.push_back({{}, 0, frame.function});
      }
    }
  }
  if (!stack.empty()) static_cast<StackFrame&>(location) = stack.front();
  return locations_[site] = std::move(location);
}

std::optional<Variable> Sources::variable_at(const std::string& executable, std::uint64_t address) {
  const DebugInfo::Variables*& variables = variables_[executable];
  if (variables == nullptr) variables = &debug_info_->variables_of(executable);
  const auto after = variables->upper_bound(address);
  if (after == variables->begin()) return std::nullopt;
  const Variable& found = std::prev(after)->second;
  return address - found.address < found.bytes ? std::optional(found) : std::nullopt;
}

}  // namespace belfry::sim::check
