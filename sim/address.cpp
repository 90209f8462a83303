#include "sim/address.hpp"

#include <endian.h>
#include <infiniband/mlx5dv.h>

#include <algorithm>
#include <array>
#include <bit>

namespace belfry::sim {
namespace {

/// An IPv4-mapped address from 198.18.0.0/16, which is set aside for testing.
std::array<std::uint8_t, 16> gid_of(Lid lid) {
  return {0,
          0,
          0,
          0,
          0,
          0,
          0,
          0,
          0,
          0,
          0xff,
          0xff,
          198,
          18,
          static_cast<std::uint8_t>(lid >> 8),
          static_cast<std::uint8_t>(lid)};
}

}  // namespace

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
  if (!roce) return address.lid;
  const auto lid = static_cast<Lid>(address.gid[14] << 8 | address.gid[15]);
  return address.gid == gid_of(lid) ? lid : Lid{0};
}

}  // namespace belfry::sim
