// How address vectors name the ports of the simulated fabric: by LID on InfiniBand, by GID on RoCE.
#pragma once

#include <array>
#include <cstdint>

#include <belfry/hal/nic/mlx5.hpp>
#include <belfry/sim/options.hpp>

#include "hal/nic/soft/decoder.hpp"
#include "sim/model/packet.hpp"

namespace belfry::sim {

using Gid = std::array<std::uint8_t, 16>;

/// An IPv4-mapped address from 198.18.0.0/16, which is set aside for testing.
Gid gid_of(Lid lid);
/// 0 if no port could have that address.
Lid lid_of(const Gid& gid);

/// An InfiniBand port's only GID, and a RoCE port's first.
Gid link_local_gid(Lid lid);
/// 0 if no port could have that address.
Lid lid_of_link_local(const Gid& gid);

/// The 40 bytes in front of a datagram in its receive buffer. On RoCE the first 20 are undefined,
/// and the rest are the IPv4 header.
using Grh = std::array<std::byte, 40>;
Grh grh_of(const Request& datagram);

hal::mlx5::AddressVector address_vector_of(Lid lid, std::uint32_t target, const Options& options);

/// 0 if no port could have that address.
Lid destination_of(const hal::DcAddress& address, bool roce);

}  // namespace belfry::sim
