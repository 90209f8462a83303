#pragma once

#include <cstdint>

#include <belfry/hal/mlx5.hpp>
#include <belfry/hal/observer.hpp>

namespace belfry::hal {

/// Stands in for the bus when the NIC is software: a store from the host's processor to the
/// doorbell calls it, as a store to a device's page would wake the device.
class DoorbellTrap {
 public:
  virtual ~DoorbellTrap() = default;
  virtual void rung() = 0;
};

/// All that a poster knows of a NIC's queue pair, whichever NIC it is.
struct QueuePair {
  mlx5::Segment* ring;      ///< `depth` slots. Posters write, the NIC reads.
  std::uint32_t* record;    ///< The send word of the doorbell record. Likewise.
  std::uint64_t* doorbell;  ///< Likewise.
  mlx5::Cqe* completions;   ///< `depth` entries. The NIC writes, posters read.
  /// How many CQEs software has consumed. The NIC may have been told to ignore it.
  std::uint32_t* completion_record;
  DoorbellTrap* trap;  ///< Null for hardware.
  std::uint32_t number;
  std::uint32_t depth;  ///< A power of two, from 2 to mlx5::max_depth.
  /// The scope at which a fence makes the ring visible to the NIC.
  Scope nic_scope;
};

}  // namespace belfry::hal
