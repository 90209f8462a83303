#pragma once

#include <belfry/hal/gpu_calls.hpp>
#include <belfry/settings.hpp>

#include "hal/rdma/path.hpp"

namespace belfry {

/// What the settings ask of a real NIC's device and port.
inline hal::rdma::Wishes wishes_of(const Settings& settings, const hal::Processor& gpu = {}) {
  const std::string bus_id = gpu.is_real_gpu() ? gpu.calls->bus_id(gpu.device).data() : "";
  return {.devices = settings.device,
          .gid_index = settings.gid_index,
          .partition_key = settings.partition_key,
          .gpu_pci_path = hal::rdma::pci_path_of(bus_id)};
}

}  // namespace belfry
