#pragma once

#include <belfry/settings.hpp>

#include "hal/rdma/path.hpp"

namespace belfry {

/// What the settings ask of a real NIC's device and port.
inline hal::rdma::Wishes wishes_of(const Settings& settings) {
  return {.devices = settings.device,
          .gid_index = settings.gid_index,
          .partition_key = settings.partition_key};
}

}  // namespace belfry
