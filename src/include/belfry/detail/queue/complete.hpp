// The life of a put, part 3 of 3: learning that the NIC has finished with it.
//
//   CQE t        written by the NIC when group t is done, which implies all earlier groups
//   completed    raised by whoever reads a CQE, to the Position in that group's cell
//
// Nobody consumes the CQ in order: a waiter reads just the CQE that it needs. A group is posted
// only once the one a lap before it is complete, so the NIC never overwrites a CQE that anybody
// needs, and the CQ is created to ignore its doorbell record.
#pragma once

#include <cstdint>

#include <belfry/detail/fault.hpp>
#include <belfry/detail/queue/send_queue.hpp>
#include <belfry/hal/alarm.hpp>
#include <belfry/hal/atomic.hpp>
#include <belfry/hal/barriers.hpp>
#include <belfry/hal/bits.hpp>
#include <belfry/hal/mlx5.hpp>

namespace belfry::detail {

using hal::Scope;
namespace mlx5 = hal::mlx5;

inline namespace BELFRY_PLATFORM {

BELFRY_INLINE const mlx5::Cqe& cqe_of(const hal::QueuePair& pair, std::uint32_t ticket) {
  return pair.completions[ticket & (pair.depth - 1)];
}

/// The kind of CQE number `ticket`. The CQE a lap before it must be known to have been written, or
/// the one before that would pass for this one.
BELFRY_INLINE mlx5::CqeKind read_cqe(const hal::QueuePair& pair, std::uint32_t ticket) {
  // Pairs with the NIC's write of the tail, which follows the data of reads and atomics.
  const auto tail =
      hal::bit_cast<mlx5::CqeTail>(hal::load_acquire<Scope::system>(&cqe_of(pair, ticket).tail));
  const bool odd_lap = (ticket & pair.depth) != 0;
  if (((tail.kind_owner & 1) != 0) != odd_lap) return mlx5::CqeKind::never_written;
  return static_cast<mlx5::CqeKind>(tail.kind_owner >> 4);
}

/// CQE number `ticket` is an error. It may be only a flush, so this reports the first one.
[[noreturn]] BELFRY_OUTLINED void fail_queue(const SendQueue& queue, std::uint32_t ticket,
                                             const hal::Alarm& alarm) {
  const hal::QueuePair& pair = queue.pair;
  std::uint32_t first =
      Position(hal::load_acquire<Scope::device>(&queue.cursors->completed)).ticket();
  while (((first ^ ticket) & Position::ticket_mask) != 0 &&
         read_cqe(pair, first) == mlx5::CqeKind::success) {
    ++first;
  }
  const mlx5::Cqe& cqe = cqe_of(pair, first);
  hal::will_read(&cqe.syndrome, sizeof cqe.syndrome);
  const auto tail = hal::bit_cast<mlx5::CqeTail>(hal::load<Scope::system>(&cqe.tail));
  fail(alarm, FaultKind::error_completion, pair.number, tail.wqe_index.host(),
       hal::load<Scope::system>(&cqe.syndrome));
}

/// Reads the CQE of the group that is `groups` after `done`, a value of `completed` that the caller
/// has acquired. Gives the furthest Position that the caller now knows to be complete.
BELFRY_HD inline Position poll(const SendQueue& queue, Position done, std::uint32_t groups,
                               const hal::Alarm& alarm) {
  const std::uint32_t ticket = done.ticket() + hal::smaller(groups, queue.pair.depth) - 1;
  const mlx5::CqeKind kind = read_cqe(queue.pair, ticket);
  if (kind == mlx5::CqeKind::never_written) return done;
  if (kind != mlx5::CqeKind::success) fail_queue(queue, ticket, alarm);

  const Position end(hal::load<Scope::device>(queue.cell(ticket)));
  // If the cell has been reused then `completed` is far ahead, as the caller will see next time.
  if (!end.ends_group(ticket)) return done;

  // Hands on what the CQE proved, to those who acquire `completed` instead of reading it.
  hal::publish_to_posters();
  for (Position seen = done; end.is_after(seen);) {
    const std::uint64_t found =
        hal::compare_swap<Scope::device>(&queue.cursors->completed, seen.bits(), end.bits());
    seen = found == seen.bits() ? end : Position(found);
  }
  return end;
}

/// By how many slots the group that ends at `end` would overwrite WQEs that come after `done`.
BELFRY_INLINE std::int32_t slots_missing(const SendQueue& queue, Position end, Position done) {
  // Completions cannot pass a group that is not posted, so the low 32 bits tell the distance.
  return static_cast<std::int32_t>(end.slot() - done.slot() - queue.pair.depth);
}

/// Whether the NIC has finished with the `size` slots of the group at `start`. It polls at most
/// twice, and never waits.
BELFRY_OUTLINED bool has_room(const SendQueue& queue, Position start, std::uint32_t size,
                              const hal::Alarm& alarm) {
  const Position end = start.after_group(size);
  const Position done(hal::load_acquire<Scope::device>(&queue.cursors->completed));
  const std::int32_t missing = slots_missing(queue, end, done);
  if (missing <= 0) return true;
  // Guess that earlier groups are the size of this one. Any earlier group will do, because each of
  // them completes without this one's help.
  const std::uint32_t earlier = start.groups_since(done);
  const std::uint32_t needed =
      hal::smaller((static_cast<std::uint32_t>(missing) + size - 1) / size, earlier);
  // If the NIC keeps up, a later CQE frees half the ring, and spares the next groups a poll.
  for (std::uint32_t groups = (needed + earlier) / 2;; groups = needed) {
    const Position now = poll(queue, done, groups, alarm);
    if (now.is_after(done) || groups == needed) return slots_missing(queue, end, now) <= 0;
  }
}

/// Returns once every WQE before `end` is complete and what it fetched can be read.
BELFRY_OUTLINED void await(const SendQueue& queue, Position end, const hal::Alarm& alarm) {
  hal::spin_until(alarm, [&]() BELFRY_LAMBDA {
    // Pairs with the fence in poll().
    const Position done(hal::load_acquire<Scope::device>(&queue.cursors->completed));
    return !end.is_after(done) || !end.is_after(poll(queue, done, end.groups_since(done), alarm));
  });
}

/// Awaits everything that anybody has reserved so far.
BELFRY_INLINE void drain(const SendQueue& queue, const hal::Alarm& alarm) {
  await(queue, Position(hal::load<Scope::device>(&queue.cursors->reserved)), alarm);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
