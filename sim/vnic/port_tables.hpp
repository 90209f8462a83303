// The addresses and partitions of a virtual device's one port, and the device's limits.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "sim/model/address.hpp"
#include "sim/vnic/options.hpp"

namespace belfry::sim::vnic {

constexpr std::uint64_t node_guid(std::uint32_t device) { return 0x02be1f0300000001 + device; }
constexpr std::uint32_t only_port = 1;
/// The physical ports behind that one, if it is a bond.
constexpr std::uint32_t bonded_ports = 2;

namespace limits {
constexpr std::uint32_t queue_pairs = 1 << 17;
constexpr std::uint32_t queue_depth = 1 << 15;
constexpr std::uint32_t completion_depth = 1 << 22;
constexpr std::uint32_t objects = 1 << 23;
constexpr std::uint32_t buffers = 30;
constexpr std::uint32_t receive_stride = 512;
constexpr std::uint32_t reads_in_flight = 16;
constexpr std::uint32_t device_memory = 128 << 10;
constexpr std::uint32_t key_entries = 1 << 16;
constexpr std::uint32_t devices = 16;
}  // namespace limits

constexpr std::uint16_t infiniband_pkeys = 16;

/// 0 for an empty entry. Nothing past the end of the table.
std::optional<std::uint16_t> pkey_at(const Options& options, std::uint32_t index);

enum class GidType : std::uint8_t { infiniband, roce_v1, roce_v2 };

struct GidEntry {
  Gid gid;
  GidType type;
};

/// A RoCE table lists a link-local and then an IPv4 address, each as version 1 and then 2. Routers
/// lie between the ports, so only the last of the four reaches anybody.
constexpr std::uint8_t routed_gid_index = 3;

std::uint32_t gid_table_size(const Options& options);
/// Nothing for an empty entry.
std::optional<GidEntry> gid_at(const Options& options, Lid lid, std::uint32_t index);

using Mac = std::array<std::uint8_t, 6>;

/// The Ethernet address that a GID resolves to, if it does.
std::optional<Mac> resolve(const Gid& gid);

}  // namespace belfry::sim::vnic
