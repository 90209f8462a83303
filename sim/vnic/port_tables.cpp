#include "sim/vnic/port_tables.hpp"

namespace belfry::sim::vnic {

std::optional<std::uint16_t> pkey_at(const Options& options, std::uint32_t index) {
  constexpr std::uint16_t limited_member = 0x7fff;
  if (index >= (options.roce ? 1 : infiniband_pkeys)) return std::nullopt;
  if (index == options.pkey_index) return default_partition;
  return index == 0 ? limited_member : 0;
}

std::uint32_t gid_table_size(const Options& options) { return options.roce ? 255 : 8; }

std::optional<GidEntry> gid_at(const Options& options, Lid lid, std::uint32_t index) {
  if (!options.roce) {
    if (index != 0) return std::nullopt;
    return GidEntry{link_local_gid(lid), GidType::infiniband};
  }
  const std::uint32_t count = options.gids == Gids::all ? 4 : options.gids == Gids::none ? 0 : 2;
  if (index >= count) return std::nullopt;
  return GidEntry{index < 2 ? link_local_gid(lid) : gid_of(lid),
                  index % 2 == 0 ? GidType::roce_v1 : GidType::roce_v2};
}

std::optional<Mac> resolve(const Gid& gid) {
  // A link-local address holds its Ethernet address, so nobody has to answer for it.
  if (gid[0] == 0xfe && gid[1] == 0x80) {
    return Mac{static_cast<std::uint8_t>(gid[8] ^ 2), gid[9], gid[10], gid[13], gid[14], gid[15]};
  }
  if (lid_of(gid) == 0) return std::nullopt;
  return Mac{0x02, 0xbe, 0x1f, 0x00, gid[14], gid[15]};
}

}  // namespace belfry::sim::vnic
