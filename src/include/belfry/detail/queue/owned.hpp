// Getting WQEs to the NIC on a queue that one block or one wave owns. send_queue.hpp defines the
// terms, and post.hpp calls these steps.
//
// A group's leader takes a lock in the block's shared memory. It keeps the lock until it has rung
// for its group, and nobody else writes `reserved`, an end word, the doorbell record or the
// doorbell meanwhile. So there is no doorbell token, and no atomic or acquire beyond the block. The
// lock is needed even if the owner is one wave, whose lanes may post from two branches at once.
//
// Nobody waits while holding the lock: a group that finds the ring full unlocks, and reserves
// nothing. tests/model/posting.pml checks this protocol too.
#pragma once

#include <cstdint>

#include <belfry/detail/queue/complete.hpp>
#include <belfry/detail/queue/send_queue.hpp>
#include <belfry/hal/base/atomic.hpp>
#include <belfry/hal/gpu/block_locks.hpp>
#include <belfry/hal/nic/barriers.hpp>

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

/// Takes the lock and reserves WQEBBs for a group. If the claim is blocked, the caller has neither.
/// `patient` says that no other lane of the caller's wave is claiming, so a lock that is taken is
/// worth trying again at once.
BELFRY_INLINE Claim claim_owned(const SendQueue& queue, std::uint32_t wqebbs, bool patient) {
  bool locked = hal::try_lock_in_block(queue.owner_locks, queue.lock_bit);
  if (BELFRY_RARELY(!locked && patient)) {
    BELFRY_ROLLED
    for (std::uint32_t i = 0; !locked && i < hal::lock_retries; ++i) {
      locked = hal::try_lock_in_block(queue.owner_locks, queue.lock_bit);
    }
  }
  hal::acquire<Scope::block>();  // Pairs with the release in unlock_owned().
  const Position start(hal::load<Scope::block>(&queue.cursors->reserved));
  const Position done(hal::load<Scope::block>(&queue.cursors->completed));
  const Position end = start.after_group(wqebbs);
  const bool blocked = !locked || wqebbs_missing(queue, end, done) > 0;
  if (BELFRY_RARELY(blocked)) {
    if (locked) hal::unlock_in_block(queue.owner_locks, queue.lock_bit);
    return {start, true};
  }
  hal::store<Scope::block>(&queue.cursors->reserved, end.bits());
  hal::store<Scope::block>(queue.group_end(start.ticket()), end.bits());
  return {start, false};
}

/// Gives the lock back, once the caller has rung for its group.
BELFRY_INLINE void unlock_owned(const SendQueue& queue) {
  // Pairs with the acquire in claim_owned(), so that the next doorbell comes after this one.
  hal::release<Scope::block>();
  hal::unlock_in_block(queue.owner_locks, queue.lock_bit);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
