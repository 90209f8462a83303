// Chooses how this PE reaches the network. Every function here is pure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hal/nic/rdma/inventory.hpp"

namespace belfry::hal::rdma {

/// A device, and one of its ports or any.
struct PortName {
  std::string device;
  std::optional<std::uint8_t> port;
};

/// Reads "mlx5_0", "mlx5_0:1" or "mlx5_0/1", or several with commas. Nothing: it is malformed.
std::optional<std::vector<PortName>> parse_port_names(std::string_view text);

/// How packets travel. Each is as in Settings.
struct Traffic {
  std::uint8_t traffic_class = 0;
  std::uint8_t service_level = 0;
  std::optional<std::uint8_t> ack_timeout{};
  std::optional<std::uint8_t> retry_count{};
  bool spread_paths = true;
};

struct PortFilter {
  /// As parse_port_names reads it, in any case. Empty: any device.
  std::string devices{};
  std::optional<std::uint8_t> gid_index{};
  /// The membership bit is ignored.
  std::optional<std::uint16_t> partition_key{};
  /// As pci_path_of gives it. Empty: there is no GPU to be near.
  std::string gpu_pci_path{};
  /// The PE's number among those of its host.
  int local_rank = 0;
  Traffic traffic{};
};

/// What a peer needs in order to address a port. PEs exchange it as bytes.
struct Endpoint {
  Gid gid{};
  std::uint32_t mtu = 0;  ///< Bytes.
  std::uint16_t lid = 0;
  std::uint16_t partition_key = 0;
  GidType type = GidType::infiniband;
  bool needs_grh = false;
  std::array<std::uint8_t, 2> padding{};
};

struct Path {
  std::string device;
  std::uint8_t port = 1;
  std::uint8_t gid_index = 0;
  std::uint16_t partition_index = 0;
  std::uint32_t max_message = 0;  ///< Bytes.
  Endpoint endpoint{};
  Traffic traffic{};

  [[nodiscard]] bool roce() const { return endpoint.type != GidType::infiniband; }
};

/// The way through one port: RoCE v2 before v1, then an IPv4 address before a global and a
/// link-local one; the default partition before any other. Throws Error with cause and remedy.
Path path_through(const DeviceInfo& device, const PortInfo& port, const PortFilter& filter);

/// The best usable port: a card before software, InfiniBand before Ethernet, then the nearest to
/// the GPU. The PEs of a host take equally good ones in turn. Throws Error with each port's cause
/// and remedy if there is none.
Path choose_path(const Inventory& inventory, const PortFilter& filter);

/// Why two ports cannot talk, and the remedy. Nothing if they can, as far as addresses tell.
std::optional<std::string> mismatch(const Endpoint& mine, const Endpoint& theirs);

/// Whether packets between the two carry a global route header.
bool is_global(const Endpoint& mine, const Endpoint& theirs);

/// Such as "mlx5_0 port 1 (RoCE v2, GID 3, 192.0.2.1)".
std::string describe(const Path& path);

/// How to raise a memlock limit of `bytes`.
std::string memlock_remedy(std::uint64_t bytes);

}  // namespace belfry::hal::rdma
