#include "sim/check/sources.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <sstream>
#include <system_error>

#include <belfry/hal/base/error.hpp>

#include "hal/base/process.hpp"

namespace belfry::sim::check {
namespace {

std::istringstream output_of(std::vector<std::string> command) {
  try {
    return std::istringstream(hal::output_of(std::move(command)));
  } catch (const std::system_error& error) {
    throw Error(fmt::format("{}; install binutils", error.what()));
  }
}

/// "ns::f" for "void ns::f<int>(int) [clone .cold]".
std::string bare_name(const std::string& function) {
  std::string name;
  int depth = 0;
  const std::string_view anonymous = "(anonymous namespace)::";
  for (std::size_t i = 0; i < function.size(); ++i) {
    if (function.compare(i, anonymous.size(), anonymous) == 0) {
      i += anonymous.size() - 1;
      continue;
    }
    const char c = function[i];
    if (c == '(' && depth == 0) break;
    if (c == '<') ++depth;
    if (depth == 0) name += c;
    if (depth == 0 && c == ' ') name.clear();
    if (c == '>') --depth;
  }
  return name == "??" ? "" : name;
}

std::string api_name(const std::string& function) {
  const std::string name = function.substr(function.rfind(':') + 1);
  if (name.starts_with("pshmem_")) return name.substr(1);
  const bool is_api =
      name.starts_with("shmem_") || name.starts_with("rocshmem_") || name.starts_with("hip");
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
      std::error_code ignored;
      return std::filesystem::is_regular_file(folder + file.substr(slash), ignored);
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

bool Sources::is_the_programs(const std::string& file) const {
  return !file.starts_with("??") && !file.starts_with("/usr/include/") &&
         !file.starts_with("/usr/lib/") && !own_.contains(file);
}

const Location& Sources::locate(SiteId site) {
  const auto [entry, is_new] = locations_.try_emplace(site);
  Location& location = entry->second;
  if (!is_new) return location;

  // Neighbouring frames of one file take one run of addr2line.
  std::vector<std::vector<std::string>> commands;
  std::istringstream frames{std::string(frames_.at(site))};
  for (std::string offset, module; frames >> offset && std::getline(frames.ignore(), module);) {
    if (module.find("/libc.so") != std::string::npos ||
        module.find("/libstdc++.so") != std::string::npos)
      continue;
    if (commands.empty() || commands.back().at(2) != module)
      commands.push_back({"addr2line", "-Cfie", module});
    commands.back().push_back(offset);
  }
  for (const auto& command : commands) {
    std::istringstream lines = output_of(command);
    for (std::string function, place;
         std::getline(lines, function) && std::getline(lines, place);) {
      const std::size_t colon = place.rfind(':', place.find(" (discriminator"));
      const std::string file = std::filesystem::path(place.substr(0, colon)).lexically_normal();
      const std::string name = bare_name(function);
      int line = 0;
      std::istringstream(place.substr(colon + 1)) >> line;
      if (line != 0 && is_the_programs(file)) {
        const std::string nearby =
            std::filesystem::path(file).lexically_relative(std::filesystem::current_path());
        location.file = nearby.empty() || nearby.starts_with("..") ? file : nearby;
        location.line = line;
        location.function = name;
        return location;
      }
      if (const std::string callee = api_name(name); !callee.empty()) {
        location.callee = callee;
        location.function.clear();
      } else if (location.function.empty() && !location.callee.empty()) {
        location.function = name;
      }
    }
  }
  return location;
}

std::optional<Variable> Sources::variable_at(const std::string& executable, std::uint64_t address) {
  const auto [entry, is_new] = variables_.try_emplace(executable);
  if (is_new) {
    std::istringstream lines =
        output_of({"nm", "--demangle", "--print-size", "--defined-only", executable});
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
      entry->second[variable.address] = variable;
    }
  }
  const auto after = entry->second.upper_bound(address);
  if (after == entry->second.begin()) return std::nullopt;
  const Variable& found = std::prev(after)->second;
  return address - found.address < found.bytes ? std::optional(found) : std::nullopt;
}

}  // namespace belfry::sim::check
