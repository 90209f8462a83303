// The life of a put, part 2 of 3: getting its WQE to the NIC, on a queue that any thread may use.
// send_queue.hpp defines the terms, and post.hpp calls these steps.
//
//   reserved        every group's leader adds to it
//   group_ends[t]   written by the leader of group t, or by a holder who leaves the token there
//   dbrec           written only by the holder of the doorbell token
//   doorbell        written only by the holder of the doorbell token
//   handover        written only by a holder that has rung and has offered the token
//
// Groups write their WQEs in any order. Once a group's WQEs are written, its leader swaps
// the group's end into the group's end word. The word's old value decides what happens next:
//
//   - The doorbell token. The leader is now the holder. It rings for the groups from the last
//     doorbell up to the first unfinished group. It then leaves the token in the end word of that
//     unfinished group, or of the newest group.
//   - Anything else. The leader is done. A holder will find this group finished and ring for it.
//
// A holder may leave the token in an end word before it has rung, and on an idle queue even before
// it has written its WQEs. So the next holder waits for `handover` before it rings. The only other
// wait is for ring space. Between leaving the token and writing `handover`, a holder never waits.
//
// A count of finished WQEBBs could not replace the end words: it would not show that the finished
// ones have no gap between them.
//
// tests/model/posting.pml checks this protocol, and must change when it does.
#pragma once

#include <cstdint>

#include <belfry/detail/queue/complete.hpp>
#include <belfry/detail/queue/doorbell.hpp>
#include <belfry/detail/queue/send_queue.hpp>
#include <belfry/hal/base/atomic.hpp>
#include <belfry/hal/base/error_channel.hpp>
#include <belfry/hal/gpu/lanes.hpp>
#include <belfry/hal/nic/barriers.hpp>

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

/// Takes the next ticket and the next `wqebbs` WQEBBs, and gives the group's start. The NIC may
/// still be reading those WQEBBs.
BELFRY_INLINE Position reserve(const SendQueue& queue, std::uint32_t wqebbs) {
  std::uint64_t* reserved = &queue.cursors->reserved;
  const Position start(hal::fetch_add<Scope::device>(reserved, Position::step(wqebbs)));
  // If this group took the highest ticket, its add carried into the spare bit. Clear that bit. The
  // ticket cannot wrap again meanwhile: until this group is posted, later ones fill the ring and
  // then wait.
  if (BELFRY_RARELY(start.ticket() == Position::ticket_mask)) {
    hal::fetch_add<Scope::device>(reserved, 0 - Position::spare_bit);
  }
  return start;
}

/// An ID for the caller's thread block, or Handover::unknown_block. Blocks that run at the same
/// time have different IDs, except that on AMD's GPUs block n of every kernel has the same ID. An
/// ID's low 12 bits are never all ones, so no ID equals ContextHead's `any_block` or `no_block`.
BELFRY_INLINE std::uint32_t block_id() {
  constexpr unsigned block_bits = 12;
  const auto block = static_cast<std::uint32_t>(hal::block_in_grid()) + 1;
  if (!hal::in_kernel() || block >= (1U << block_bits) - 1) return Handover::unknown_block;
  return hal::launch_number() << block_bits | block;
}

/// Puts the token in a group's end word, and gives the word's old value. The caller must later pass
/// that value to settle_offer().
BELFRY_INLINE std::uint64_t offer_token(const SendQueue& queue, std::uint32_t ticket,
                                        Position rung) {
  return hal::exchange<Scope::device>(queue.group_end(ticket), rung.doorbell_token());
}

/// Whether group `ticket` will find the token from offer_token(). A group that had already finished
/// will not, so this function then takes the token back and restores the group's end. It is safe
/// for the word to lack the end until then: poll() reads an end word only after the group's CQE has
/// arrived, and this group has not been rung for.
BELFRY_INLINE bool settle_offer(const SendQueue& queue, std::uint32_t ticket,
                                std::uint64_t replaced) {
  if (!BELFRY_RARELY(Position(replaced).ends_group(ticket))) return true;
  hal::exchange<Scope::device>(queue.group_end(ticket), replaced);
  return false;
}

/// Whether a leader found its queue idle: every earlier group had been rung for, and the ring had
/// space. If so, the token was in the group's own end word, and the leader is the holder as soon as
/// it has reserved.
struct Idle {
  /// Whether the previous holder was in the leader's thread block.
  // NOLINTNEXTLINE(performance-enum-size): a GPU's registers have 32 bits.
  enum class From : std::uint32_t { not_idle, own_block, other_block };

  From from = From::not_idle;
  /// What the token replaced in the next group's end word.
  std::uint64_t replaced = 0;

  BELFRY_HD explicit operator bool() const { return from != From::not_idle; }
};

BELFRY_INLINE Claim claim_shared(const SendQueue& queue, std::uint32_t wqebbs, Idle& idle) {
  // These two loads and the reservation take one trip to memory together. `completed` needs no
  // acquire: only this group's stores to the ring depend on it, and no store is speculative.
  const Position done(hal::load<Scope::device>(&queue.cursors->completed));
  const Handover last(hal::load<Scope::device>(&queue.cursors->handover));
  const std::uint32_t block = block_id();
  const Position start = reserve(queue, wqebbs);
  const Position end = start.after_group(wqebbs);
  const bool blocked = wqebbs_missing(queue, end, done) > 0;
  if (last.is_at(start) && !blocked) {
    // Pass the token to the next group now, so that the exchange overlaps the writing of the WQEs.
    idle.replaced = offer_token(queue, end.ticket(), end);
    idle.from = last.is_from(block) ? Idle::From::own_block : Idle::From::other_block;
  }
  return {start, blocked};
}

/// Pairs with the release in hand_over(). An acquire at block scope does not empty the cache.
BELFRY_INLINE void acquire_if_idle(const Idle& idle) {
  if (idle.from == Idle::From::own_block) hal::acquire_from_posters<Scope::block>();
  if (idle.from == Idle::From::other_block) hal::acquire_from_posters();
}

/// Lets the next holder ring.
BELFRY_INLINE void hand_over(const SendQueue& queue, Position rung) {
  // Pairs with the next holder's acquire, so that its doorbell comes after this holder's.
  hal::publish_to_posters();
  hal::store<Scope::device>(&queue.cursors->handover, Handover(rung, block_id()).bits());
}

/// Tries to leave the token with the newest group. On a busy queue, the group that starts at `rung`
/// has always finished by the time the token reaches it. A holder that offered the token only to
/// that group would ring for ever.
///
/// Gives false if the caller still holds the token. Skips the newest group if it may be waiting for
/// ring space: with the token, that group would wait for a doorbell that only it could ring.
BELFRY_INLINE bool leave_token_ahead(const SendQueue& queue, Position rung) {
  const Position last(hal::load<Scope::device>(&queue.cursors->reserved));
  const Position done(hal::load<Scope::device>(&queue.cursors->completed));
  if (!last.is_after(rung) || wqebbs_missing(queue, last, done) > 0) return false;
  const std::uint32_t newest = last.ticket() - 1;
  return settle_offer(queue, newest, offer_token(queue, newest, rung));
}

/// Moves `prefix` past the finished groups that follow it, up to `loads_in_flight` of them. Gives
/// true if it met an unfinished group.
BELFRY_INLINE bool extend_prefix(const SendQueue& queue, Position& prefix) {
  // These loads overlap, so they take one trip to memory together.
  const std::uint32_t first = prefix.ticket();
  std::uint64_t group_ends[hal::loads_in_flight];
  for (std::uint32_t i = 0; i < hal::loads_in_flight; ++i) {
    group_ends[i] = hal::load<Scope::device>(queue.group_end(first + i));
  }
  for (std::uint32_t i = 0; i < hal::loads_in_flight; ++i) {
    if (!Position(group_ends[i]).ends_group(first + i)) return true;  // An earlier lap's value.
    prefix = Position(group_ends[i]);
  }
  return false;
}

/// Rings for the finished groups after `rung`. Returns once it has left the token in an end word.
/// `holders` are the lanes of the wave that call it together, each with its own token.
BELFRY_OUTLINED void ring_as_holder(const SendQueue& stored, Position rung, hal::Lanes holders,
                                    const hal::ErrorChannel& errors) {
  // A local copy, which the compiler need not load again after each fence.
  SendQueue queue = stored;
  Position prefix = rung;
  for (std::uint32_t attempt = 0;;) {
    const Handover last(holders != 0 ? hal::load<Scope::device>(&queue.cursors->handover) : 0);
    const bool caught_up = extend_prefix(queue, prefix);
    // Wait for the previous holder's `handover`, and for a finished group to ring for. A wave's
    // holders, each on a different queue, leave this wait together. Under lockstep one waiting lane
    // stalls the whole wave, and a holder must not stall between leaving its token and calling
    // hand_over().
    if (holders != 0 && hal::ballot(holders, !last.is_at(rung) || !prefix.is_after(rung)) != 0) {
      const hal::Watch watch = !last.is_at(rung)
                                   ? hal::Watch::change(&queue.cursors->handover, last.bits())
                               : prefix.is_after(rung) ? hal::Watch::nothing()
                                                       : hal::Watch::over();
      hal::keep_waiting(errors, attempt++, watch.in_step_with(holders));
      continue;
    }
    holders = 0;
    const std::uint64_t replaced = caught_up ? offer_token(queue, prefix.ticket(), prefix) : 0;
    // Groups may finish so fast that this loop never catches up. So also write the doorbell
    // whenever more than depth / 4 WQEBBs are waiting for a doorbell. Otherwise the NIC would sit
    // idle until the ring was full.
    if (prefix.wqebb() - rung.wqebb() > (caught_up ? 0 : queue.pair.depth / 4)) {
      // Loading `pair` again here, before the acquire, spares their registers during the scan.
      queue.pair = stored.pair;
      // Pairs with the release in hand_over(), and with each group's release in publish_group().
      hal::acquire_from_posters();
      // Passes those groups' WQEs on to the NIC.
      hal::publish_to_nic(queue.pair.nic_scope);
      ring(queue, prefix);
      rung = prefix;
    }
    if (caught_up &&
        (settle_offer(queue, rung.ticket(), replaced) || leave_token_ahead(queue, rung))) {
      hand_over(queue, rung);
      return;
    }
  }
}

/// Marks a group as finished. The caller must first release the group's WQEs. Gives the doorbell
/// token if the caller now holds it and must call ring_as_holder(). Otherwise it gives 0, and the
/// WQEs will reach the NIC with no more help from the caller.
BELFRY_INLINE std::uint64_t finish_group(const SendQueue& queue, Position start, Position end) {
  const std::uint64_t found =
      hal::exchange<Scope::device>(queue.group_end(start.ticket()), end.bits());
  return (found & Position::spare_bit) != 0 ? found : 0;
}

/// Marks a group as finished, for a leader that found the queue idle. That leader is already the
/// holder, so it has no use for the end word's old value.
BELFRY_INLINE void finish_as_holder(const SendQueue& queue, Position start, Position end) {
  hal::store<Scope::device>(queue.group_end(start.ticket()), end.bits());
}

/// A leader that found the queue idle calls this once it has rung. Gives the doorbell token back if
/// the next group had finished before claim_shared() offered it the token. The caller must then
/// call ring_as_holder().
BELFRY_INLINE std::uint64_t hand_over_when_idle(const SendQueue& queue, Position end,
                                                const Idle& idle) {
  hand_over(queue, end);
  return settle_offer(queue, end.ticket(), idle.replaced) ? 0 : end.doorbell_token();
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
