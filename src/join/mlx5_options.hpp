// What the settings ask of the mlx5 backend.
#pragma once

#include <belfry/settings.hpp>

#include "hal/mlx5/nic.hpp"

namespace belfry {

inline hal::mlx5::Options mlx5_options(const Settings& settings, int rank,
                                       const hal::Processor& gpu) {
  return {.rank = rank,
          .dc = settings.transport == Transport::dc,
          .gpu = gpu,
          .rings_in_gpu = settings.ring_memory == RingMemory::gpu,
          .heap_in_gpu = settings.heap_memory == HeapMemory::gpu,
          .relay = settings.doorbell_relay};
}

}  // namespace belfry
