#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "hal/base/text.hpp"
#include "src/cli/info/inventory.hpp"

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

/// The topology shows GPUs even to a process that cannot use them.
void add_amd_obstacle(const fs::path& root, Lines& lines) {
  const fs::path device = root / "dev/kfd";
  if (!fs::exists(device)) {
    lines.emplace_back(
        "AMD: there is no /dev/kfd; start a container with --device /dev/kfd --device /dev/dri");
  } else if (access(device.c_str(), R_OK | W_OK) != 0) {
    lines.emplace_back("AMD: this user cannot open /dev/kfd; join its group, usually render");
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

bool has_text(const fs::path& file, std::string_view key, std::string_view part) {
  return value_in(file, key).find(part) != std::string::npos;
}

/// RDMA drivers take dma-bufs from Linux 5.12 on.
bool kernel_takes_dma_bufs(const fs::path& root) {
  std::pair<int, int> version;
  char dot = 0;
  std::ifstream(root / "proc/sys/kernel/osrelease") >> version.first >> dot >> version.second;
  return version >= std::pair(5, 12);
}

void add_nvidia_direct(const fs::path& root, Lines& lines) {
  const fs::path driver = root / "proc/driver/nvidia";
  if (!fs::exists(driver / "version")) {
    lines.emplace_back("NVIDIA: unknown, since /proc/driver/nvidia is hidden here; ask the host");
    return;
  }
  if (kernel_takes_dma_bufs(root) && has_text(driver / "version", "NVRM version:", "Open Kernel")) {
    lines.emplace_back("NVIDIA memory: by dma-buf, if the GPU supports it");
  } else if (fs::exists(root / "sys/module/nvidia_peermem") ||
             fs::exists(root / "sys/module/nv_peer_mem")) {
    lines.emplace_back("NVIDIA memory: as peer memory");
  } else {
    lines.emplace_back(
        "NVIDIA memory: no dma-buf or peer memory, so heap and rings must stay in host memory; "
        "use the open kernel modules on Linux 5.12 or later, or modprobe nvidia-peermem");
  }
  lines.emplace_back(has_text(driver / "params", "RegistryDwords:", "PeerMappingOverride=1")
                         ? "NVIDIA doorbell: kernels may map it"
                         : "NVIDIA doorbell: probably not mappable, so a host thread will ring it; "
                           "load the module nvidia with "
                           "NVreg_RegistryDwords=\"PeerMappingOverride=1;\"");
}

void add_amd_direct(const fs::path& root, Lines& lines) {
  if (kernel_takes_dma_bufs(root)) {
    lines.emplace_back("AMD memory: by dma-buf, if ROCm is 5.6 or later");
  } else if (fs::exists(root / "sys/kernel/mm/memory_peers/amdkfd")) {
    lines.emplace_back("AMD memory: as peer memory");
  } else {
    lines.emplace_back(
        "AMD memory: no dma-buf or peer memory, so heap and rings must stay in host memory; use "
        "Linux 5.12 or later");
  }
  lines.emplace_back("AMD doorbell: only a job can tell, and it says if the GPU cannot map it");
}

}  // namespace

Lines describe_gpu_direct(const fs::path& root) {
  Lines amd;
  Lines nvidia;
  add_amd(root, amd);
  add_nvidia(root, nvidia);
  Lines lines;
  if (!amd.empty()) add_amd_direct(root, lines);
  if (!nvidia.empty()) add_nvidia_direct(root, lines);
  return lines;
}

Lines describe_gpus(const fs::path& root) {
  Lines lines;
  add_amd(root, lines);
  if (!lines.empty()) add_amd_obstacle(root, lines);
  add_nvidia(root, lines);
  if (lines.empty()) lines.emplace_back("none: --gpu cpu, the default, runs kernels without one");
  return lines;
}

}  // namespace belfry::cli
