#pragma once

#include <string>

#include <belfry/hal/gpu/gpu_calls.hpp>
#include <belfry/settings.hpp>

#include "hal/nic/rdma/path.hpp"

namespace belfry {

struct NicChoice {
  /// Never NicKind::automatic.
  NicKind kind;
  /// Why `auto` chose it, as a line for the user. Empty if it was asked for by name.
  std::string reason;
  /// The way to the network, unless the NIC is simulated.
  hal::rdma::Path path{};
};

/// A NIC asked for by name is that NIC or an Error: there is no silent fallback.
NicChoice choose_nic(const Settings& settings, const hal::Processor& gpu = {}, int local_rank = 0);

}  // namespace belfry
