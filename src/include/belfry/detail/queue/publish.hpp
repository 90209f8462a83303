// The life of a put, part 2 of 3: getting its WQE to the NIC. send_queue.hpp defines the terms.
//
//   reserved        every group's leader adds to it
//   group_ends[t]   written by the leader of group t, or by a holder who leaves the token there
//   dbrec           written only by the holder of the doorbell token
//   doorbell        written only by the holder of the doorbell token
//
// No group waits for an earlier one. Once its WQEs are written, its leader swaps the group's end
// into the group's end word. The word's old value decides what happens next:
//
//   - The doorbell token. The leader is now the holder. It rings for the groups from the last
//     doorbell up to the first unfinished group. It then leaves the token in the end word of that
//     unfinished group, or of the newest group.
//   - Anything else. The leader is done. A holder will find this group finished and ring for it.
//
// A count of finished WQEBBs could not replace the end words: it would not show that the finished
// ones have no gap between them.
//
// tests/model/posting.pml checks this protocol, and must change when it does.
#pragma once

#include <cstdint>

#include <belfry/detail/queue/await.hpp>
#include <belfry/detail/queue/build.hpp>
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
  if (start.ticket() == Position::ticket_mask) {
    hal::fetch_add<Scope::device>(reserved, 0 - Position::spare_bit);
  }
  return start;
}

/// Makes the lanes store their doorbells one after another. Several leaders of a wave may get here
/// together, for queues that share one doorbell register. If they stored at once, only one store
/// would arrive.
BELFRY_INLINE void write_doorbell_in_turn(const hal::QueuePair& pair, mlx5::Be64 value) {
  const hal::Lanes together = hal::active_lanes();
  for (hal::Lanes left = together; left != 0; left &= hal::lanes_below(hal::highest_one(left))) {
    if (hal::lane_id() == hal::highest_one(left)) hal::write_doorbell(pair, value, together);
    // Without this the compiler could move the stores out of the loop, into one instruction.
    hal::sync_wave(together);
  }
}

/// Tells the NIC that every WQE before `prefix` is written. The NIC may fetch them as soon as the
/// doorbell record covers them. So the caller must first acquire the token and those groups' end
/// words, and then call publish_to_nic().
BELFRY_INLINE void ring(const SendQueue& queue, Position prefix) {
  const hal::QueuePair& pair = queue.pair;
  const std::uint32_t index = prefix.wqebb() & 0xffff;
  hal::write_dbrec(pair, mlx5::Be32(index));
  // The doorbell makes the NIC read the doorbell record, so the record must be visible first.
  hal::publish_to_nic(pair.nic_scope);
  const mlx5::Be64 doorbell(std::uint64_t{index} << 40 | pair.qpn << 8);
  if (pair.shares_doorbell) {
    write_doorbell_in_turn(pair, doorbell);
  } else {
    hal::write_doorbell(pair, doorbell);
  }
  if (queue.counts_doorbells) hal::fetch_add<Scope::device>(&queue.cursors->doorbells, 1);
}

/// Leaves the token in the end word of the group that starts at `rung`. `unfinished` is what that
/// word held when the caller read it. Gives false if the group has finished since.
BELFRY_INLINE bool leave_token(const SendQueue& queue, Position rung, std::uint64_t unfinished) {
  // Pairs with the next holder's acquire, so that its doorbell comes after this holder's.
  hal::publish_to_posters();
  return hal::compare_swap<Scope::device>(queue.group_end(rung.ticket()), unfinished,
                                          rung.doorbell_token()) == unfinished;
}

/// Tries to leave the token with the newest group. On a busy queue the next group always finishes
/// while the holder rings, so leave_token() alone would keep one holder ringing for ever.
///
/// Gives false if the newest group may be waiting for ring space: with the token, it would wait for
/// a doorbell that only it could ring. Call this only after a failed leave_token(), whose release
/// this function relies on.
BELFRY_INLINE bool leave_token_ahead(const SendQueue& queue, Position rung) {
  const Position last(hal::load<Scope::device>(&queue.cursors->reserved));
  const Position done(hal::load<Scope::device>(&queue.cursors->completed));
  if (!last.is_after(rung) || wqebbs_missing(queue, last, done) > 0) return false;
  std::uint64_t* group_end = queue.group_end(last.ticket() - 1);
  const std::uint64_t held = hal::load<Scope::device>(group_end);
  return !Position(held).is_after(rung) &&
         hal::compare_swap<Scope::device>(group_end, held, rung.doorbell_token()) == held;
}

/// Moves `prefix` past the finished groups that follow it, up to `loads_in_flight` of them. Gives
/// true if it met an unfinished group, and then sets `unfinished` to what that group's end word
/// held.
BELFRY_INLINE bool extend_prefix(const SendQueue& queue, Position& prefix,
                                 std::uint64_t& unfinished) {
  // These loads overlap, so they take one trip to memory together.
  const std::uint32_t first = prefix.ticket();
  std::uint64_t group_ends[hal::loads_in_flight];
  for (std::uint32_t i = 0; i < hal::loads_in_flight; ++i) {
    group_ends[i] = hal::load<Scope::device>(queue.group_end(first + i));
  }
  for (std::uint32_t i = 0; i < hal::loads_in_flight; ++i) {
    unfinished = group_ends[i];
    if (!Position(group_ends[i]).ends_group(first + i)) return true;  // An earlier lap's value.
    prefix = Position(group_ends[i]);
  }
  return false;
}

/// Rings for the finished groups after `rung`. Returns once it has left the token in an end word.
BELFRY_OUTLINED void ring_as_holder(const SendQueue& stored, Position rung) {
  const SendQueue queue = stored;
  for (Position prefix = rung;;) {
    std::uint64_t unfinished = 0;
    const bool caught_up = extend_prefix(queue, prefix, unfinished);
    // Pairs with the release in leave_token(), and with the release in write_group() of each group.
    hal::acquire_from_posters();
    // Groups may finish so fast that this loop never catches up. So also write the doorbell
    // whenever more than depth / 4 WQEBBs are waiting for a doorbell. Otherwise the NIC would sit
    // idle until the ring was full.
    if (prefix.wqebb() - rung.wqebb() > (caught_up ? 0 : queue.pair.depth / 4)) {
      // Passes those groups' WQEs on to the NIC.
      hal::publish_to_nic(queue.pair.nic_scope);
      ring(queue, prefix);
      rung = prefix;
    }
    if (caught_up && (leave_token(queue, rung, unfinished) || leave_token_ahead(queue, rung))) {
      return;
    }
  }
}

/// Each lane for which `writes` is true calls `write(pair, first_wqebb)`, and its leader then marks
/// the group as finished. This function never waits.
///
/// Gives the doorbell token if the caller now holds it and must call ring_as_holder(). Otherwise it
/// gives 0, and the WQEs will reach the NIC with no more help from the caller.
template <class Write>
BELFRY_INLINE std::uint64_t write_group(const SendQueue& stored, hal::Lanes together, bool writes,
                                        bool leads, Position start, Position end, Write write) {
  // A local copy, which the compiler need not load again after each fence.
  const SendQueue queue = stored;
  std::uint64_t own = 0;
  std::uint64_t next = 0;
  if (writes && leads) {
    own = hal::load<Scope::device>(queue.group_end(start.ticket()));
    next = hal::load<Scope::device>(queue.group_end(end.ticket()));
  }
  if (writes) write(queue.pair, start.wqebb());
  hal::sync_wave(together);
  if (!writes) return 0;
  // Pairs with the release in leave_token(). `own` is 0 in every lane but the leader.
  if (own == start.doorbell_token()) hal::acquire_from_posters();
  // Releases the group's WQEs and payloads to the NIC, and to whichever holder reads its end word.
  hal::publish_to_nic(queue.pair.nic_scope);
  if (!leads) return 0;

  // The short cut for a group that posts alone. Its leader acquired the token before the release
  // above, so it needs no second release before it writes the doorbell record.
  if (own == start.doorbell_token() && !Position(next).ends_group(end.ticket())) {
    hal::store<Scope::device>(queue.group_end(start.ticket()), end.bits());
    ring(queue, end);
    return leave_token(queue, end, next) || leave_token_ahead(queue, end) ? 0
                                                                          : end.doorbell_token();
  }
  const std::uint64_t found =
      hal::exchange<Scope::device>(queue.group_end(start.ticket()), end.bits());
  return (found & Position::spare_bit) != 0 ? found : 0;
}

/// The caller's group: the lanes of `together` that post to its queue. If the ring is too small for
/// a whole wave's WQEs, the wave is cut into runs of lanes that fit, and each run is a group.
BELFRY_INLINE hal::Lanes group_of(hal::Lanes together, const SendQueue& queue) {
  const hal::Lanes same_queue =
      hal::match_any(together, reinterpret_cast<std::uintptr_t>(queue.cursors));
  const std::uint32_t run = queue.pair.depth / max_lane_wqebbs;
  if (run >= hal::most_lanes) return same_queue;
  return same_queue & hal::lanes_below(run) << (hal::lane_id() & ~(run - 1));
}

/// Reserves `wqebbs` WQEBBs for the caller's group, has each lane call `write(pair, first_wqebb)`,
/// and publishes. Every lane of `together` calls it, each with its own group. Gives the group's
/// end.
template <class Write>
BELFRY_INLINE Position post_group(const SendQueue& queue, hal::Lanes together, hal::Lanes group,
                                  std::uint32_t wqebbs, const hal::ErrorChannel& errors,
                                  Write write) {
  const std::uint32_t leader = hal::highest_one(group);
  const bool leads = hal::lane_id() == leader;
  // The group's start. The spare bit is set while the group may lack ring space.
  std::uint64_t claim = 0;
  if (leads) {
    // A relaxed load is enough. Only this group's stores to the ring depend on it, and a processor
    // never makes a store speculatively.
    const Position done(hal::load<Scope::device>(&queue.cursors->completed));
    const Position start = reserve(queue, wqebbs);
    const bool room = wqebbs_missing(queue, start.after_group(wqebbs), done) <= 0;
    claim = start.bits() | (room ? 0 : Position::spare_bit);
  }

  // All the wave's groups go round this loop together, and none blocks inside it. Under lockstep, a
  // group that blocked for ring space would hold up the wave's other groups, and another wave may
  // be waiting for their doorbells.
  bool posted = false;
  for (std::uint32_t attempt = 0;; ++attempt) {
    if (leads && (claim & Position::spare_bit) != 0 &&
        has_room(queue, Position(claim), wqebbs, errors)) {
      claim = Position(claim).bits();
    }
    claim = hal::shuffle(together, claim, leader);
    const bool blocked = (claim & Position::spare_bit) != 0;
    const bool some_blocked = group == together ? blocked : hal::ballot(together, blocked) != 0;
    const Position start(claim);
    const std::uint64_t token = write_group(queue, together, !posted && !blocked, leads, start,
                                            start.after_group(wqebbs), write);
    if (token != 0) ring_as_holder(queue, Position(token));
    posted = !blocked;
    // Keeps a lane from waiting for its WQE's completion before its leader has published the WQE.
    hal::sync_wave(together);
    if (!some_blocked) return start.after_group(wqebbs);
    pause_for_room(queue, start, leads && blocked ? wqebbs : 0, together, group, errors, attempt);
  }
}

/// Posts one WQE for each calling lane. Any set of lanes may call it, with any queues. Gives a
/// Position. The caller's WQE is complete once the queue is complete up to that Position.
template <class Body>
BELFRY_INLINE Position post(const SendQueue& queue, const Destination& to, const Body& body,
                            const hal::ErrorChannel& errors) {
  const hal::Lanes together = hal::active_lanes();
  const hal::ConvergedScope converged(together);
  const hal::Lanes group = group_of(together, queue);
  const hal::Lanes wide = hal::ballot(together, wqe_segments(to, body) > mlx5::segments_per_wqebb);
  const auto wqebbs_of = [wide](hal::Lanes lanes) BELFRY_LAMBDA {
    return hal::count_ones(lanes) + hal::count_ones(lanes & wide);
  };
  const std::uint32_t offset = wqebbs_of(group & hal::lanes_below(hal::lane_id()));
  const bool is_last = hal::lane_id() == hal::highest_one(group);
  return post_group(queue, together, group, wqebbs_of(group), errors,
                    [&](const hal::QueuePair& pair, std::uint32_t first)
                        BELFRY_LAMBDA { build_wqe(pair, first + offset, is_last, to, body); });
}

BELFRY_OUTLINED Position post_dump(const SendQueue& queue, NicAddress dumped,
                                   const hal::ErrorChannel& errors) {
  return post(queue, Destination{}, DumpBody{dumped}, errors);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
