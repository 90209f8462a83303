#include "sim/check/sources.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <ranges>
#include <sstream>
#include <system_error>

#include <belfry/hal/base/error.hpp>

#include "hal/base/process.hpp"
#include "hal/base/symbols.hpp"

namespace belfry::sim::check {
namespace {

template <class Tool>
auto with_binutils(Tool run) {
  try {
    return run();
  } catch (const std::system_error& error) {
    throw Error(fmt::format("{}; install binutils", error.what()));
  }
}

bool have_same_text(const std::string& one, const std::string& other) {
  std::ifstream first(one);
  std::ifstream second(other);
  using Bytes = std::istreambuf_iterator<char>;
  return std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

std::string api_name(const std::string& function) {
  std::string name = function.substr(function.rfind(':') + 1);
  name = name.substr(0, name.find('.'));  // g++ names a function's parts as in "f.cold".
  if (name.starts_with("pshmem_")) return name.substr(1);
  const bool is_api = name.starts_with("shmem_") || name.starts_with("rocshmem_") ||
                      name.starts_with("MPI_") || name.starts_with("hip");
  return is_api ? name : "";
}

}  // namespace

std::string Location::text() const {
  if (!file.empty()) return fmt::format("{}:{}", file, line);
  return function.empty() ? "(unknown)" : function + " (no line)";
}

bool OwnFiles::contains(const std::string& file) const {
  if (file.starts_with(source_name + '/')) return true;
  for (auto slash = file.find('/'); slash != std::string::npos; slash = file.find('/', slash + 1)) {
    const auto holds_tail = [&](const std::string& folder) {
      const std::string header = folder + file.substr(slash);
      std::error_code ignored;
      return std::filesystem::is_regular_file(header, ignored) &&
             (!std::filesystem::exists(file, ignored) || have_same_text(file, header));
    };
    if (std::ranges::any_of(header_folders, holds_tail)) return true;
  }
  return false;
}

SiteId Sources::intern(std::string_view frames) {
  const auto [entry, is_new] = ids_.try_emplace(std::string(frames), frames_.size());
  if (is_new) frames_.emplace_back(entry->first);
  return entry->second;
}

std::set<std::string> Sources::modules() const {
  std::set<std::string> all;
  for (const std::string_view site : frames_) {
    std::istringstream frames{std::string(site)};
    for (std::string frame; std::getline(frames, frame);)
      all.insert(frame.substr(frame.find(' ') + 1));
  }
  return all;
}

bool Sources::is_the_programs(const std::string& file) const {
  return !file.starts_with("/usr/include/") && !file.starts_with("/usr/lib/") &&
         !own_.contains(file);
}

const Location& Sources::locate(SiteId site) {
  const auto [entry, is_new] = locations_.try_emplace(site);
  Location& location = entry->second;
  if (!is_new) return location;

  // Neighbouring frames of one file take one run of addr2line.
  std::vector<std::pair<std::string, std::vector<std::uint64_t>>> runs;
  std::istringstream frames{std::string(frames_.at(site))};
  std::uint64_t offset = 0;
  for (std::string module; frames >> std::hex >> offset && std::getline(frames.ignore(), module);) {
    if (module.find("/libc.so") != std::string::npos ||
        module.find("/libstdc++.so") != std::string::npos)
      continue;
    if (runs.empty() || runs.back().first != module) runs.push_back({module, {}});
    runs.back().second.push_back(offset);
  }
  for (const auto& run : runs) {
    const auto found = with_binutils([&] { return hal::source_frames(run.first, run.second); });
    for (const hal::SourceFrame& frame : std::views::join(found)) {
      if (frame.line != 0 && is_the_programs(frame.file)) {
        location.file = hal::nearby_path(frame.file);
        location.line = frame.line;
        location.function = frame.function;
        return location;
      }
      if (const std::string callee = api_name(frame.function); !callee.empty()) {
        location.callee = callee;
        location.function.clear();
      } else if (location.function.empty() && !location.callee.empty()) {
        location.function = frame.function;
      }
    }
  }
  return location;
}

std::optional<Variable> Sources::variable_at(const std::string& executable, std::uint64_t address) {
  const auto [entry, is_new] = variables_.try_emplace(executable);
  if (is_new) {
    std::istringstream lines(with_binutils([&] {
      return hal::output_of({"nm", "--demangle", "--print-size", "--defined-only", executable});
    }));
    for (std::string line; std::getline(lines, line);) {
      std::istringstream words(line);
      Variable variable{};
      std::string size;
      char type = 0;
      words >> std::hex >> variable.address >> size >> type;
      if (size.size() < 8 || std::string_view("bBdDrRvVuC").find(type) == std::string_view::npos)
        continue;
      std::istringstream(size) >> std::hex >> variable.bytes;
      std::getline(words.ignore(), variable.name);
      // `belfry cc` renames a device variable, and gives its name to a reference.
      constexpr std::string_view prefix = "belfry_device_";
      if (const std::size_t at = variable.name.rfind(prefix); at != std::string::npos) {
        variable.name.erase(at, prefix.size());
      }
      entry->second[variable.address] = variable;
    }
  }
  const auto after = entry->second.upper_bound(address);
  if (after == entry->second.begin()) return std::nullopt;
  const Variable& found = std::prev(after)->second;
  return address - found.address < found.bytes ? std::optional(found) : std::nullopt;
}

}  // namespace belfry::sim::check
