#pragma once

#include <belfry/hal/gpu/gpu_calls.hpp>
#include <belfry/settings.hpp>

#include "hal/nic/rdma/path.hpp"

namespace belfry {

/// What the settings ask of a real NIC's device and port.
inline hal::rdma::PortFilter port_filter_of(const Settings& settings,
                                            const hal::Processor& gpu = {}, int local_rank = 0) {
  const std::string bus_id = gpu.is_real_gpu() ? gpu.calls->bus_id(gpu.device).data() : "";
  return {.devices = settings.device,
          .gid_index = settings.gid_index,
          .partition_key = settings.partition_key,
          .gpu_pci_path = hal::rdma::pci_path_of(bus_id),
          .local_rank = local_rank,
          .traffic = {.traffic_class = settings.traffic_class,
                      .service_level = settings.service_level,
                      .ack_timeout = settings.ack_timeout,
                      .retry_count = settings.retry_count,
                      .spread_paths = settings.spread_paths}};
}

}  // namespace belfry
