// The machine's RDMA devices as plain data, so that choosing among them needs no device.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace belfry::hal::rdma {

using Gid = std::array<std::uint8_t, 16>;

enum class GidType : std::uint8_t { infiniband, roce_v1, roce_v2 };
enum class PortState : std::uint8_t { down, initializing, armed, active };

struct GidEntry {
  std::uint8_t index = 0;
  GidType type = GidType::infiniband;
  Gid gid{};
};

struct PortInfo {
  std::uint8_t number = 1;
  PortState state = PortState::down;
  bool ethernet = false;
  /// InfiniBand only: every packet needs a global route header, as on a virtual function.
  bool needs_grh = false;
  std::uint16_t lid = 0;
  std::uint32_t mtu = 0;          ///< Bytes.
  std::uint32_t max_message = 0;  ///< Bytes.
  /// The entries that are in use.
  std::vector<GidEntry> gids{};
  /// The whole table. Bit 15 of a key marks a full member.
  std::vector<std::uint16_t> partition_keys{};
};

struct DeviceInfo {
  std::string name;
  /// Why it cannot be used at all, and the remedy. Empty if it can.
  std::string problem{};
  std::uint32_t vendor = 0;
  /// Its folder under /sys/devices, which names every bridge above it. Empty if it is software.
  std::string pci_path{};
  std::vector<PortInfo> ports{};
};

struct Inventory {
  std::vector<DeviceInfo> devices;
  /// If there are none: why, and the remedy.
  std::string absence{};
};

Inventory list_devices();

/// The folder under /sys/devices of a bus id such as 0000:3B:00.0. Empty if there is none.
std::string pci_path_of(std::string bus_id);

/// How many bytes this process may register. Nothing: there is no limit.
std::optional<std::uint64_t> memlock_limit();

}  // namespace belfry::hal::rdma
