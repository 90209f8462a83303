// The life of a put, part 3 of 3: learning that the NIC has finished with it. send_queue.hpp
// defines the terms.
//
//   CQE t        written by the NIC once group t and all earlier groups are complete
//   completed    raised by whoever reads CQE t, to the Position in group_ends[t]
//
// Nobody consumes the CQ in order: a waiter reads just the CQE that it needs. Group t is posted
// only once group t - depth is complete, so the NIC never overwrites a CQE that anybody needs. The
// CQ can therefore be created to ignore its doorbell record.
#pragma once

#include <cstdint>

#include <belfry/detail/error_code.hpp>
#include <belfry/detail/queue/send_queue.hpp>
#include <belfry/hal/base/atomic.hpp>
#include <belfry/hal/base/bits.hpp>
#include <belfry/hal/base/error_channel.hpp>
#include <belfry/hal/nic/barriers.hpp>
#include <belfry/hal/nic/mlx5.hpp>

namespace belfry::detail {

using hal::Scope;
namespace mlx5 = hal::mlx5;

inline namespace BELFRY_PLATFORM {

BELFRY_INLINE const mlx5::Cqe& cqe_of(const hal::QueuePair& pair, std::uint32_t ticket) {
  return pair.completions[ticket & (pair.depth - 1)];
}

/// The kind of CQE number `ticket`, given the last word of its CQ entry. The caller must know that
/// CQE `ticket - depth` has been written. Otherwise the entry could still hold CQE
/// `ticket - 2 * depth`, which has the same owner bit.
BELFRY_INLINE mlx5::CqeKind kind_of(std::uint32_t last_word, const hal::QueuePair& pair,
                                    std::uint32_t ticket) {
  const auto tail = hal::bit_cast<mlx5::CqeTail>(last_word);
  const bool odd_lap = (ticket & pair.depth) != 0;
  if (((tail.kind_owner & 1) != 0) != odd_lap) return mlx5::CqeKind::never_written;
  return static_cast<mlx5::CqeKind>(tail.kind_owner >> 4);
}

BELFRY_INLINE mlx5::CqeKind read_cqe(const hal::QueuePair& pair, std::uint32_t ticket) {
  // Pairs with the NIC's write of the tail, which follows the data of reads and atomics.
  return kind_of(hal::load_acquire<Scope::system>(&cqe_of(pair, ticket).tail), pair, ticket);
}

/// Ends the job because CQE number `ticket` is an error. That CQE may say only that its WQE was
/// flushed, so this function reports the queue's first error CQE.
[[noreturn]] BELFRY_OUTLINED void fail_queue(hal::QueuePair pair, const QueueCursors& cursors,
                                             std::uint32_t ticket,
                                             const hal::ErrorChannel& errors) {
  std::uint32_t first = Position(hal::load_acquire<Scope::device>(&cursors.completed)).ticket();
  while (((first ^ ticket) & Position::ticket_mask) != 0 &&
         read_cqe(pair, first) == mlx5::CqeKind::success) {
    ++first;
  }
  const mlx5::Cqe& cqe = cqe_of(pair, first);
  hal::will_read(&cqe.syndrome, sizeof cqe.syndrome);
  const auto tail = hal::bit_cast<mlx5::CqeTail>(hal::load<Scope::system>(&cqe.tail));
  fail(errors, ErrorCode::error_completion, pair.qpn, tail.wqe_index.host(),
       hal::load<Scope::system>(&cqe.syndrome));
}

/// Checks whether the first n groups after `done` are complete, where n is min(groups, depth). It
/// reads only the last one's CQE. `done` is a value of `completed` that the caller has acquired.
/// `known_end` may be any Position. If it is the end of that last group, poll() need not load the
/// group's end word. Gives the furthest Position now known to be complete.
BELFRY_INLINE Position poll(const SendQueue& queue, Position done, std::uint32_t groups,
                            Position known_end, const hal::ErrorChannel& errors) {
  const std::uint32_t ticket = done.ticket() + hal::smaller(groups, queue.pair.depth) - 1;
  const mlx5::CqeKind kind = read_cqe(queue.pair, ticket);
  if (kind == mlx5::CqeKind::never_written) return done;
  if (kind != mlx5::CqeKind::success) fail_queue(queue.pair, *queue.cursors, ticket, errors);

  const Position end = known_end.ends_group(ticket)
                           ? known_end
                           : Position(hal::load<Scope::device>(queue.group_end(ticket)));
  // A later lap has reused the end word. So `completed` is far ahead, as the next poll will see.
  if (!end.ends_group(ticket)) return done;

  // Pairs with the acquire of `completed` in await() and has_room(), so they need not read the CQE.
  hal::publish_to_posters();
  for (Position seen = done; end.is_after(seen);) {
    const std::uint64_t found =
        hal::compare_swap<Scope::device>(&queue.cursors->completed, seen.bits(), end.bits());
    seen = found == seen.bits() ? end : Position(found);
  }
  return end;
}

/// How many WQEBBs the ring lacks for the group that ends at `end`, if the NIC has finished up to
/// `done`. Zero or less means that the group fits.
BELFRY_INLINE std::int32_t wqebbs_missing(const SendQueue& queue, Position end, Position done) {
  // `done` cannot pass a group that is not yet posted, so 32 bits are enough for the distance.
  return static_cast<std::int32_t>(end.wqebb() - done.wqebb() - queue.pair.depth);
}

/// Whether the ring has space for the group of `size` WQEBBs at `start`. It polls at most twice,
/// and never waits.
BELFRY_OUTLINED bool has_room(const SendQueue& queue, Position start, std::uint32_t size,
                              const hal::ErrorChannel& errors) {
  const Position end = start.after_group(size);
  const Position done(hal::load_acquire<Scope::device>(&queue.cursors->completed));
  const std::int32_t missing = wqebbs_missing(queue, end, done);
  if (missing <= 0) return true;
  // An earlier group is waiting for ring space too, and its polls will raise `completed`. So this
  // group does not poll: loads of one CQE in host memory are served one at a time, and more pollers
  // would only slow each other.
  if (static_cast<std::uint32_t>(missing) > queue.pair.depth) return false;
  // To choose which CQE to poll, guess that earlier groups are the size of this one. A wrong guess
  // is harmless, because every earlier group completes without this one's help.
  const std::uint32_t earlier = start.groups_since(done);
  const std::uint32_t needed =
      hal::smaller((static_cast<std::uint32_t>(missing) + size - 1) / size, earlier);
  // Try a later CQE first. If the NIC has kept up, that CQE frees half the ring, so the next groups
  // need not poll.
  for (std::uint32_t groups = (needed + earlier) / 2;; groups = needed) {
    const Position now = poll(queue, done, groups, start, errors);
    if (now.is_after(done) || groups == needed) return wqebbs_missing(queue, end, now) <= 0;
  }
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
