#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "src/cli/info/inventory.hpp"
#include "src/settings_text.hpp"

namespace belfry::cli {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> entries_of(const fs::path& directory) {
  std::error_code absent;
  std::vector<fs::path> entries(fs::directory_iterator(directory, absent), {});
  std::ranges::sort(entries);
  return entries;
}

/// What follows `key` and blanks on a line of `file`. Empty if no line starts with it.
std::string value_in(const fs::path& file, std::string_view key) {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    if (!line.starts_with(key)) continue;
    return line.substr(std::min(line.find_first_not_of(" \t", key.size()), line.size()));
  }
  return "";
}

// The topology lists processors too, with version 0. gfx90a is 90010: two decimal digits a part.
void add_amd(const fs::path& root, Lines& lines) {
  for (const fs::path& node : entries_of(root / "sys/class/kfd/kfd/topology/nodes")) {
    const std::uint64_t version =
        text::parse_count(value_in(node / "properties", "gfx_target_version ")).value_or(0);
    if (version == 0) continue;
    lines.push_back(fmt::format("AMD gfx{}{:x}{:x}: build with --gpu hip", version / 10000,
                                version / 100 % 100, version % 100));
  }
}

// The device files say which GPUs a container was given. /proc, if it is there, has their names.
void add_nvidia(const fs::path& root, Lines& lines) {
  constexpr std::string_view prefix = "nvidia";
  for (const fs::path& device : entries_of(root / "dev")) {
    const std::string name = device.filename();
    if (!name.starts_with(prefix) || !text::parse_count(name.substr(prefix.size()))) continue;
    std::string model = "NVIDIA GPU";
    for (const fs::path& gpu : entries_of(root / "proc/driver/nvidia/gpus")) {
      if (value_in(gpu / "information", "Device Minor:") == name.substr(prefix.size())) {
        model = value_in(gpu / "information", "Model:");
      }
    }
    lines.push_back(fmt::format("{} (/dev/{}): build with --gpu cuda", model, name));
  }
}

}  // namespace

Lines describe_gpus(const fs::path& root) {
  Lines lines;
  add_amd(root, lines);
  add_nvidia(root, lines);
  if (lines.empty()) lines.emplace_back("none: --gpu cpu, the default, runs kernels without one");
  return lines;
}

}  // namespace belfry::cli
