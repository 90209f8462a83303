// The life of a put, part 2 of 3: getting its WQE to the NIC.
//
//   reserved    every group's leader adds to it
//   cell t      written by the leader of group t; the baton is left there by its last holder
//   record      written only by the baton's holder
//   doorbell    likewise
//
// No group waits for an earlier one. When its WQEs are written it swaps its end into its cell. If
// that hands it the baton, every earlier group has been rung for: it rings for itself and for each
// finished group behind it, and leaves the baton in the first cell that is not finished. Otherwise
// it is done, since the baton must pass its cell. The cells prove a prefix, which a count of
// finished slots would not.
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

/// Tells the NIC that everything before `prefix` is written. The caller holds the baton.
BELFRY_INLINE void ring(const SendQueue& queue, Position prefix) {
  const hal::QueuePair& pair = queue.pair;
  const std::uint32_t index = prefix.slot() & 0xffff;
  // Acquires the baton and the cells from their writers' fences, and passes the WQEs on to the NIC,
  // which may fetch them as soon as the record covers them.
  hal::publish_to_nic(pair.nic_scope);
  hal::write_record(pair, mlx5::Be32(index));
  // The NIC reads the record when it sees the doorbell.
  hal::publish_to_nic(pair.nic_scope);
  hal::write_doorbell(pair, mlx5::Be64(std::uint64_t{index} << 40 | pair.number << 8));
  if (queue.counts_doorbells) hal::fetch_add<Scope::device>(&queue.cursors->doorbells, 1);
}

/// Moves `prefix` past some of the finished groups that follow it. Gives true if it came to one
/// that is not finished, and then leaves what that one's cell held in `unfinished`.
BELFRY_INLINE bool extend_prefix(const SendQueue& queue, Position& prefix,
                                 std::uint64_t& unfinished) {
  // These loads overlap, so the holder passes this many groups in one trip to memory.
  std::uint64_t cells[hal::loads_in_flight];
  for (std::uint32_t i = 0; i < hal::loads_in_flight; ++i) {
    cells[i] = hal::load<Scope::device>(queue.cell(prefix.ticket() + i));
  }
  for (const std::uint64_t cell : cells) {
    unfinished = cell;
    if (!Position(cell).is_after(prefix)) return true;  // Left from an earlier lap.
    prefix = Position(cell);
  }
  return false;
}

/// Declares the group from `start` to `end` written. Its WQEs then reach the NIC whether or not the
/// caller does anything more. It never waits.
BELFRY_INLINE void hand_over(const SendQueue& queue, Position start, Position end) {
  if (hal::exchange<Scope::device>(queue.cell(start.ticket()), end.bits()) != start.baton()) return;
  std::uint32_t rung = start.slot();
  for (Position prefix = end;;) {
    std::uint64_t unfinished = 0;
    const bool caught_up = extend_prefix(queue, prefix, unfinished);
    // Groups may finish as fast as they are passed. The NIC must not sit idle until the ring is
    // full.
    if (prefix.slot() - rung > (caught_up ? 0 : queue.pair.depth / 4)) {
      ring(queue, prefix);
      rung = prefix.slot();
    }
    if (!caught_up) continue;
    // Pairs with the first fence of the next holder's ring(), so that doorbells ascend.
    hal::fence<Scope::device>();
    // This fails if that group finished meanwhile, and it is then ours to ring for.
    if (hal::compare_swap<Scope::device>(queue.cell(prefix.ticket()), unfinished, prefix.baton()) ==
        unfinished) {
      return;
    }
  }
}

/// The lanes of `together` that form the caller's group: those on its queue, cut into runs of lanes
/// that are sure to fit in the ring.
BELFRY_INLINE hal::Lanes group_of(hal::Lanes together, const SendQueue& queue) {
  const hal::Lanes same_queue =
      hal::match_any(together, reinterpret_cast<std::uintptr_t>(queue.cursors));
  const std::uint32_t run = queue.pair.depth / max_wqe_slots;
  if (run >= 64) return same_queue;
  return same_queue & ((hal::Lanes{1} << run) - 1) << (hal::lane_id() & ~(run - 1));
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
  const auto slots_of = [wide](hal::Lanes lanes) {
    return hal::count_ones(lanes) + hal::count_ones(lanes & wide);
  };
  const std::uint32_t lane = hal::lane_id();
  const std::uint32_t leader = hal::highest_one(group);  // Its WQE is the last, and is signalled.
  const std::uint32_t slots = slots_of(group);

  const Position start(
      hal::shuffle(together, lane == leader ? reserve(queue, slots).bits() : 0, leader));
  const Position end = start.after_group(slots);

  // All the wave's groups go round this loop together and none blocks inside it. Under lockstep, a
  // group that waited for room would hold up its neighbours, whose doorbells another wave may need.
  bool posted = false;
  for (std::uint32_t attempt = 0;; ++attempt) {
    const hal::Lanes blocked =
        hal::ballot(together, !posted && lane == leader && !has_room(queue, start, end, alarm));
    const bool writes = !posted && (blocked >> leader & 1) == 0;
    if (writes) {
      const std::uint32_t offset = slots_of(group & ((hal::Lanes{1} << lane) - 1));
      build_wqe(queue.pair, start.slot() + offset, lane == leader, to, body);
    }
    hal::sync_wave(together);
    if (writes) {
      // Releases the group's WQEs and payloads to whichever holder reads its cell.
      hal::publish_to_nic(queue.pair.nic_scope);
      if (lane == leader) hand_over(queue, start, end);
      posted = true;
    }
    // No lane may go on to wait for a completion that its leader has yet to ask for.
    hal::sync_wave(together);
    if (blocked == 0) return end;
    hal::keep_waiting(alarm, attempt);
  }
}

BELFRY_OUTLINED Position post_local(const SendQueue& queue, LocalBody body,
                                    const hal::Alarm& alarm) {
  return post(queue, Destination{}, body, alarm);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
