// The life of a put, part 2 of 3: getting its WQE to the NIC.
//
//   reserved    every group's leader adds to it
//   cell t      written by the leader of group t; the baton is left there by its last holder
//   record      written only by the baton's holder
//   doorbell    likewise
//
// No group waits for an earlier one. When its WQEs are written it swaps its end into its cell. If
// that hands it the baton, which says how far the doorbell has been rung, it rings for each
// finished group from there on and leaves the baton in the cell of one that is not finished.
// Otherwise it is done, since some holder must pass its cell. The cells prove a prefix, which a
// count of finished slots would not.
//
// tests/model/posting.pml checks this protocol, and must change when it does.
#pragma once

#include <cstdint>

#include <belfry/detail/queue/build.hpp>
#include <belfry/detail/queue/complete.hpp>
#include <belfry/detail/queue/send_queue.hpp>
#include <belfry/hal/alarm.hpp>
#include <belfry/hal/atomic.hpp>
#include <belfry/hal/barriers.hpp>
#include <belfry/hal/lanes.hpp>

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

/// Takes the next ticket and `slots` slots, which may still be in use. Gives the group's start.
BELFRY_INLINE Position reserve(const SendQueue& queue, std::uint32_t slots) {
  std::uint64_t* reserved = &queue.cursors->reserved;
  const Position start(hal::fetch_add<Scope::device>(reserved, Position::step(slots)));
  // The ticket has just carried into the spare bit. It cannot do so again before this is undone,
  // because the ring fills up behind this group.
  if (start.ticket() == Position::ticket_mask) {
    hal::fetch_add<Scope::device>(reserved, 0 - Position::spare_bit);
  }
  return start;
}

/// Tells the NIC that everything before `prefix` is written. The caller has published since it saw
/// the baton and those groups' cells, because the NIC may fetch as soon as the record covers them.
BELFRY_INLINE void ring(const SendQueue& queue, Position prefix) {
  const hal::QueuePair& pair = queue.pair;
  const std::uint32_t index = prefix.slot() & 0xffff;
  hal::write_record(pair, mlx5::Be32(index));
  // The NIC reads the record when it sees the doorbell.
  hal::publish_to_nic(pair.nic_scope);
  hal::write_doorbell(pair, mlx5::Be64(std::uint64_t{index} << 40 | pair.number << 8));
  if (queue.counts_doorbells) hal::fetch_add<Scope::device>(&queue.cursors->doorbells, 1);
}

/// Leaves the baton with the group that starts at `rung`, whose cell held `unfinished`. Gives false
/// if that group has finished meanwhile.
BELFRY_INLINE bool leave_baton(const SendQueue& queue, Position rung, std::uint64_t unfinished) {
  // Pairs with the next holder's fence before its record, so that doorbells ascend.
  hal::publish_to_posters();
  return hal::compare_swap<Scope::device>(queue.cell(rung.ticket()), unfinished, rung.baton()) ==
         unfinished;
}

/// On a busy queue the next group always finishes while the holder rings, and would keep it for
/// ever. This tries the newest group instead, unless that may be waiting for room, which could take
/// the very doorbell that it would owe. It follows a leave_baton(), whose fence serves it too.
BELFRY_INLINE bool leave_baton_ahead(const SendQueue& queue, Position rung) {
  const Position last(hal::load<Scope::device>(&queue.cursors->reserved));
  const Position done(hal::load<Scope::device>(&queue.cursors->completed));
  if (!last.is_after(rung) || slots_missing(queue, last, done) > 0) return false;
  std::uint64_t* cell = queue.cell(last.ticket() - 1);
  const std::uint64_t held = hal::load<Scope::device>(cell);
  return !Position(held).is_after(rung) &&
         hal::compare_swap<Scope::device>(cell, held, rung.baton()) == held;
}

/// Moves `prefix` past some of the finished groups that follow it. Gives true if it came to one
/// that is not finished, and then leaves what that one's cell held in `unfinished`.
BELFRY_INLINE bool extend_prefix(const SendQueue& queue, Position& prefix,
                                 std::uint64_t& unfinished) {
  // These loads overlap, so the holder passes this many groups in one trip to memory.
  const std::uint32_t first = prefix.ticket();
  std::uint64_t cells[hal::loads_in_flight];
  for (std::uint32_t i = 0; i < hal::loads_in_flight; ++i) {
    cells[i] = hal::load<Scope::device>(queue.cell(first + i));
  }
  for (std::uint32_t i = 0; i < hal::loads_in_flight; ++i) {
    unfinished = cells[i];
    if (!Position(cells[i]).ends_group(first + i)) return true;  // Left from an earlier lap.
    prefix = Position(cells[i]);
  }
  return false;
}

/// Rings for the finished groups after `rung` until somebody else has the baton.
BELFRY_OUTLINED void carry_baton(const SendQueue& stored, Position rung) {
  const SendQueue queue = stored;
  for (Position prefix = rung;;) {
    std::uint64_t unfinished = 0;
    const bool caught_up = extend_prefix(queue, prefix, unfinished);
    // Groups may finish as fast as they are passed. The NIC must not sit idle until the ring is
    // full.
    if (prefix.slot() - rung.slot() > (caught_up ? 0 : queue.pair.depth / 4)) {
      // Takes the baton and the cells from their writers' fences, and passes the WQEs on.
      hal::publish_to_nic(queue.pair.nic_scope);
      ring(queue, prefix);
      rung = prefix;
    }
    if (caught_up && (leave_baton(queue, rung, unfinished) || leave_baton_ahead(queue, rung))) {
      return;
    }
  }
}

/// Has every lane whose group `writes` call `write(pair, first slot)`, and declares those groups
/// written. It never waits. Gives the baton if the caller must carry it, and otherwise 0; the WQEs
/// then reach the NIC whether or not the caller does anything more.
template <class Write>
BELFRY_INLINE std::uint64_t write_group(const SendQueue& stored, hal::Lanes together, bool writes,
                                        bool leads, Position start, Position end, Write write) {
  // After each fence the compiler would load the stored one again.
  const SendQueue queue = stored;
  std::uint64_t own = 0;
  std::uint64_t next = 0;
  if (writes && leads) {
    own = hal::load<Scope::device>(queue.cell(start.ticket()));
    next = hal::load<Scope::device>(queue.cell(end.ticket()));
  }
  if (writes) write(queue.pair, start.slot());
  hal::sync_wave(together);
  if (!writes) return 0;
  // Releases the group's WQEs and payloads to the NIC, and to whichever holder reads its cell.
  hal::publish_to_nic(queue.pair.nic_scope);
  if (!leads) return 0;

  // A group that is alone had the baton before its fence, so it needs no second one.
  if (own == start.baton() && !Position(next).ends_group(end.ticket())) {
    hal::store<Scope::device>(queue.cell(start.ticket()), end.bits());
    ring(queue, end);
    return leave_baton(queue, end, next) || leave_baton_ahead(queue, end) ? 0 : end.baton();
  }
  const std::uint64_t found = hal::exchange<Scope::device>(queue.cell(start.ticket()), end.bits());
  return (found & Position::spare_bit) != 0 ? found : 0;
}

/// The lanes of `together` that form the caller's group: those on its queue, cut into runs of lanes
/// that are sure to fit in the ring.
BELFRY_INLINE hal::Lanes group_of(hal::Lanes together, const SendQueue& queue) {
  const hal::Lanes same_queue =
      hal::match_any(together, reinterpret_cast<std::uintptr_t>(queue.cursors));
  const std::uint32_t run = queue.pair.depth / max_lane_slots;
  if (run >= hal::most_lanes) return same_queue;
  return same_queue & hal::lanes_below(run) << (hal::lane_id() & ~(run - 1));
}

/// Gives each group of `together` its `slots` slots, has every lane call `write(pair, first slot)`,
/// and publishes. Gives the group's end.
template <class Write>
BELFRY_INLINE Position post_group(const SendQueue& queue, hal::Lanes together, hal::Lanes group,
                                  std::uint32_t slots, const hal::Alarm& alarm, Write write) {
  const std::uint32_t leader = hal::highest_one(group);
  const bool leads = hal::lane_id() == leader;
  // The group's start, and in the spare bit whether it may lack room.
  std::uint64_t claim = 0;
  if (leads) {
    // Relaxed, because all that depends on it is stores, and those are never made speculatively.
    const Position done(hal::load<Scope::device>(&queue.cursors->completed));
    const Position start = reserve(queue, slots);
    const bool room = slots_missing(queue, start.after_group(slots), done) <= 0;
    claim = start.bits() | (room ? 0 : Position::spare_bit);
  }

  // All the wave's groups go round this loop together and none blocks inside it. Under lockstep, a
  // group that waited for room would hold up its neighbours, whose doorbells another wave may need.
  bool posted = false;
  for (std::uint32_t attempt = 0;; ++attempt) {
    if (leads && (claim & Position::spare_bit) != 0 &&
        has_room(queue, Position(claim), slots, alarm)) {
      claim = Position(claim).bits();
    }
    claim = hal::shuffle(together, claim, leader);
    const bool blocked = (claim & Position::spare_bit) != 0;
    const bool some_blocked = group == together ? blocked : hal::ballot(together, blocked) != 0;
    const Position start(claim);
    const std::uint64_t baton = write_group(queue, together, !posted && !blocked, leads, start,
                                            start.after_group(slots), write);
    if (baton != 0) carry_baton(queue, Position(baton));
    posted = !blocked;
    // No lane may go on to wait for a completion that its leader has yet to ask for.
    hal::sync_wave(together);
    if (!some_blocked) return start.after_group(slots);
    hal::keep_waiting(alarm, attempt);
  }
}

/// Posts one WQE for each calling lane, whichever lanes those are and whatever their queues. Gives
/// the Position whose completion implies that of the caller's WQE.
template <class Body>
BELFRY_INLINE Position post(const SendQueue& queue, const Destination& to, const Body& body,
                            const hal::Alarm& alarm) {
  const hal::Lanes together = hal::active_lanes();
  const hal::Convoy convoy(together);
  const hal::Lanes group = group_of(together, queue);
  const hal::Lanes wide = hal::ballot(together, wqe_segments(to, body) > mlx5::segments_per_slot);
  const auto slots_of = [wide](hal::Lanes lanes) BELFRY_LAMBDA {
    return hal::count_ones(lanes) + hal::count_ones(lanes & wide);
  };
  const std::uint32_t offset = slots_of(group & hal::lanes_below(hal::lane_id()));
  const bool is_last = hal::lane_id() == hal::highest_one(group);
  return post_group(queue, together, group, slots_of(group), alarm,
                    [&](const hal::QueuePair& pair, std::uint32_t first)
                        BELFRY_LAMBDA { build_wqe(pair, first + offset, is_last, to, body); });
}

BELFRY_OUTLINED Position post_local(const SendQueue& queue, LocalBody body,
                                    const hal::Alarm& alarm) {
  return post(queue, Destination{}, body, alarm);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
