// How address vectors name the ports of the simulated fabric: by LID on InfiniBand, by GID on RoCE.
#pragma once

#include <cstdint>

#include <belfry/hal/mlx5.hpp>
#include <belfry/sim/options.hpp>

#include "hal/decoder.hpp"
#include "sim/packet.hpp"

namespace belfry::sim {

hal::mlx5::AddressVector address_vector_of(Lid lid, std::uint32_t target, const Options& options);

/// 0 if no port could have that address.
Lid destination_of(const hal::DcAddress& address, bool roce);

}  // namespace belfry::sim
