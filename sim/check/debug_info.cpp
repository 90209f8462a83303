#include "sim/check/debug_info.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <system_error>

#include <belfry/hal/base/error.hpp>

#include "hal/base/process.hpp"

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

DebugInfo::Variables read_variables(const std::string& executable) {
  DebugInfo::Variables variables;
  std::istringstream lines(with_binutils([&] {
    // Told no target, nm loads every linker plugin, which takes ten times as long as the rest.
    return hal::output_of({"nm", "--target=elf64-little", "--demangle", "--print-size",
                           "--defined-only", executable});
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
    variables[variable.address] = variable;
  }
  return variables;
}

}  // namespace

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

bool DebugInfo::is_the_programs(const std::string& file) {
  const auto [entry, is_new] = files_.try_emplace(file);
  if (is_new) {
    entry->second = !file.starts_with("/usr/include/") && !file.starts_with("/usr/lib/") &&
                    !own_.contains(file);
  }
  return entry->second;
}

const std::vector<DebugInfo::Frame>& DebugInfo::frames_at(const hal::CodePlace& place) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = frames_.find(place); known != frames_.end()) return known->second;
  const auto module =
      with_binutils([&] { return modules_.try_emplace(place.module, place.module).first; });
  std::vector<Frame> frames;
  for (const hal::SourceFrame& frame : module->second.frames_at(place.offset))
    frames.push_back({frame, frame.line != 0 && is_the_programs(frame.file)});
  return frames_[place] = std::move(frames);
}

const DebugInfo::Variables& DebugInfo::variables_of(const std::string& executable) {
  const std::scoped_lock lock(mutex_);
  const auto known = variables_.find(executable);
  if (known != variables_.end()) return known->second;
  return variables_.emplace(executable, read_variables(executable)).first->second;
}

}  // namespace belfry::sim::check
