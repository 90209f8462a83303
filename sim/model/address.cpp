#include "sim/model/address.hpp"

#include <endian.h>
#include <infiniband/mlx5dv.h>

#include <algorithm>
#include <array>
#include <bit>

namespace belfry::sim {

Gid gid_of(Lid lid) {
  Gid gid{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 198, 18};
  gid[14] = static_cast<std::uint8_t>(lid >> 8);
  gid[15] = static_cast<std::uint8_t>(lid);
  return gid;
}

Lid lid_of(const Gid& gid) {
  const auto lid = static_cast<Lid>(gid[14] << 8 | gid[15]);
  return gid == gid_of(lid) ? lid : Lid{0};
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
