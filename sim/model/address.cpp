#include "sim/model/address.hpp"

#include <endian.h>
#include <infiniband/mlx5dv.h>
#include <netinet/ip.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace belfry::sim {

namespace {

// Each of a port's GIDs ends in its LID.

Gid ending_in(Gid prefix, Lid lid) {
  prefix[14] = static_cast<std::uint8_t>(lid >> 8);
  prefix[15] = static_cast<std::uint8_t>(lid);
  return prefix;
}

Lid lid_in(const Gid& gid, Gid (*form)(Lid)) {
  const auto lid = static_cast<Lid>(gid[14] << 8 | gid[15]);
  return gid == form(lid) ? lid : Lid{0};
}

}  // namespace

Gid gid_of(Lid lid) { return ending_in({0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 198, 18}, lid); }

Lid lid_of(const Gid& gid) { return lid_in(gid, gid_of); }

Gid link_local_gid(Lid lid) {
  return ending_in({0xfe, 0x80, 0, 0, 0, 0, 0, 0, 0x00, 0xbe, 0x1f, 0xff, 0xfe, 0x00}, lid);
}

Lid lid_of_link_local(const Gid& gid) { return lid_in(gid, link_local_gid); }

Grh grh_of(const Request& datagram) {
  const Route& route = datagram.route;
  // The base and datagram transport headers, any immediate, the padded payload and the CRC.
  const auto carried = static_cast<std::uint16_t>(12 + 8 + (datagram.immediate ? 4 : 0) +
                                                  hal::round_up(datagram.bytes, 4) + 4);
  if (route.header == Route::Header::grh) {
    constexpr std::uint8_t infiniband_transport = 0x1b;
    return std::bit_cast<Grh>(
        ibv_grh{htobe32(6U << 28 | std::uint32_t{route.traffic_class} << 20 | route.flow_label),
                htobe16(carried), infiniband_transport, route.hop_limit,
                std::bit_cast<ibv_gid>(link_local_gid(datagram.from)),
                std::bit_cast<ibv_gid>(link_local_gid(datagram.to))});
  }
  constexpr std::size_t udp_header_bytes = 8;
  iphdr header{};
  header.version = 4;
  header.ihl = sizeof header / 4;
  header.tos = route.traffic_class;
  header.tot_len = htobe16(static_cast<std::uint16_t>(sizeof header + udp_header_bytes + carried));
  header.frag_off = htobe16(IP_DF);
  header.ttl = route.hop_limit;
  header.protocol = IPPROTO_UDP;
  header.saddr = std::bit_cast<std::array<std::uint32_t, 4>>(gid_of(datagram.from))[3];
  header.daddr = std::bit_cast<std::array<std::uint32_t, 4>>(gid_of(datagram.to))[3];
  std::uint32_t sum = 0;
  for (const std::uint16_t word : std::bit_cast<std::array<std::uint16_t, 10>>(header)) sum += word;
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  header.check = static_cast<std::uint16_t>(~sum);
  Grh grh{};
  std::memcpy(grh.data() + grh.size() - sizeof header, &header, sizeof header);
  return grh;
}

hal::mlx5::AddressVector address_vector_of(Lid lid, std::uint32_t target, const Options& options) {
  mlx5_wqe_av vector{};
  vector.key.dc_key = htobe64(options.dc_key);
  if (options.roce) {
    constexpr std::uint16_t udp_source_port = 0xc000;
    vector.dqp_dct = htobe32(target | MLX5_EXTENDED_UD_AV);
    vector.rlid = htobe16(udp_source_port);
    vector.hop_limit = 64;
    std::ranges::copy(gid_of(lid), vector.rgid);
  } else {
    vector.dqp_dct = htobe32(target);
    vector.rlid = htobe16(lid);
  }
  return std::bit_cast<hal::mlx5::AddressVector>(vector);
}

Lid destination_of(const hal::DcAddress& address, bool roce) {
  return roce ? lid_of(address.gid) : address.lid;
}

}  // namespace belfry::sim
