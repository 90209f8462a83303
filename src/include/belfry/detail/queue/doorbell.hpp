// Ringing: the two stores that tell the NIC of new WQEs. One thread at a time rings for a queue.
#pragma once

#include <cstdint>

#include <belfry/detail/queue/complete.hpp>
#include <belfry/detail/queue/send_queue.hpp>
#include <belfry/hal/base/atomic.hpp>
#include <belfry/hal/gpu/lanes.hpp>
#include <belfry/hal/nic/barriers.hpp>

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

/// Stores the doorbell. If this queue may share its doorbell register with others, `rivals` are the
/// wave's leaders that are ringing together. Otherwise `rivals` is 0. The rivals store one after
/// another: if they stored at once, only one store would arrive.
BELFRY_INLINE void write_doorbell_in_turn(const hal::QueuePair& pair, mlx5::Be64 value,
                                          hal::Lanes rivals) {
  BELFRY_ROLLED
  for (hal::Lanes left = rivals | hal::Lanes{1} << hal::lane_id();;) {
    if (left >> hal::lane_id() == 1) {
      hal::write_doorbell(pair, value, rivals != 0 ? rivals : ~hal::Lanes{0});
    }
    left &= hal::lanes_below(hal::highest_one(left));
    if (left == 0) return;
    // Without this sync the compiler could move the stores out of the loop, into one instruction.
    hal::sync_wave(rivals);
  }
}

/// Tells the NIC that every WQE before `prefix` is written. The NIC may fetch them as soon as the
/// doorbell record covers them. So the caller must first acquire the stores of those WQEs and of
/// the previous doorbell, and then call publish_to_nic().
BELFRY_LONG_INLINE void ring(const SendQueue& queue, Position prefix) {
  const hal::QueuePair& pair = queue.pair;
  const std::uint32_t index = prefix.wqebb() & 0xffff;
  hal::write_dbrec(pair, mlx5::Be32(index));
  // The doorbell makes the NIC read the doorbell record, so the record must be visible first.
  hal::publish_to_nic(pair.nic_scope);
  const mlx5::Be64 doorbell(std::uint64_t{index} << 40 | pair.qpn << 8);
  write_doorbell_in_turn(pair, doorbell, pair.shares_doorbell ? hal::active_lanes() : 0);
  if (BELFRY_RARELY(queue.counts_doorbells)) {
    hal::fetch_add<Scope::device>(&queue.cursors->doorbells, 1);
  }
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
