#pragma once

#include <cstdint>

#include <belfry/hal/base/audit_hooks.hpp>
#include <belfry/hal/nic/mlx5.hpp>

namespace belfry::hal {

// Apart from the queue code, the runtime and the API know the wire format only by these names.

/// An lkey or an rkey, as a WQE holds it.
using Mkey = mlx5::Be32;
using mlx5::AddressVector;
using mlx5::CqeKind;

/// Wakes a software NIC, which cannot notice a store to its doorbell as a card does. Code on the
/// host's processor calls rung() after each such store.
class DoorbellTrap {
 public:
  virtual ~DoorbellTrap() = default;
  virtual void rung() = 0;
};

/// All that a poster knows of a NIC's queue pair, whichever NIC it is.
struct QueuePair {
  mlx5::Segment* ring;      ///< `depth` WQEBBs. Posters write, the NIC reads.
  std::uint32_t* dbrec;     ///< The send word of the doorbell record. Posters write it.
  std::uint64_t* doorbell;  ///< The NIC's register. Posters write it.
  mlx5::Cqe* completions;   ///< `depth` entries. The NIC writes, posters read.
  /// How many CQEs software has consumed. The NIC may have been told to ignore it.
  std::uint32_t* cq_dbrec;
  DoorbellTrap* trap;  ///< Null for hardware.
  std::uint32_t qpn;
  std::uint32_t depth;  ///< A power of two, from 2 to mlx5::max_depth.
  /// The scope at which a fence makes the ring visible to the NIC.
  Scope nic_scope;
  /// Other queues ring the same register. If several lanes store to it in one instruction, only one
  /// store arrives.
  bool shares_doorbell;
  /// The ring, the doorbell record and the CQ are in the memory of the posters' GPU.
  bool in_gpu;
};

}  // namespace belfry::hal
