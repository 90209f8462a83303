// Waiting for a queue: until WQEs are complete, or the ring has room. complete.hpp has the polls.
#pragma once

#include <cstdint>

#include <belfry/detail/queue/complete.hpp>
#include <belfry/hal/base/watch.hpp>

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

// These two functions pause between the polls of a wait. await() calls pause_for_groups(). In
// claim_again(), each lane of `together` calls pause_for_room(). The leader of a blocked group
// passes the group's WQEBBs as `size`. Every other lane passes 0.
#if defined(BELFRY_NVIDIA_PASS) || defined(BELFRY_AMD_PASS)
BELFRY_INLINE void pause_for_groups(const SendQueue& /*queue*/, Position /*end*/,
                                    const hal::ErrorChannel& errors, std::uint32_t attempt) {
  hal::keep_waiting(errors, attempt);
}

BELFRY_INLINE void pause_for_room(const SendQueue& /*queue*/, Position /*start*/,
                                  std::uint32_t /*size*/, hal::Lanes /*together*/,
                                  hal::Lanes /*group*/, const hal::ErrorChannel& errors,
                                  std::uint32_t attempt) {
  hal::keep_waiting(errors, attempt);
}
#else
// On the CPU executor a pause also passes a hal::Watch, which says what must happen before the lane
// is worth running again. The loads that choose the Watch order nothing, so they bypass the audit.

BELFRY_INLINE Position peek_completed(const SendQueue& queue) {
  return Position(__atomic_load_n(&queue.cursors->completed, __ATOMIC_ACQUIRE));
}

/// Watches for `completed` to come within `laps` * depth WQEBBs of `end`. The caller need not
/// poll: an earlier group is waiting for ring space, and that group's polls raise `completed`.
BELFRY_INLINE hal::Watch watch_completed(const SendQueue& queue, Position end, std::uint64_t laps) {
  const std::uint64_t wqebbs = (end.bits() >> Position::wqebb_shift) - laps * queue.pair.depth;
  return hal::Watch::count(&queue.cursors->completed, Position(wqebbs, 0).bits());
}

/// Watches for the NIC to write the CQE that poll() would read.
BELFRY_INLINE hal::Watch watch_cqe(const SendQueue& queue, Position done, std::uint32_t groups) {
  const std::uint32_t ticket = done.ticket() + hal::smaller(groups, queue.pair.depth) - 1;
  const std::uint32_t* word = &cqe_of(queue.pair, ticket).tail;
  const std::uint32_t tail = __atomic_load_n(word, __ATOMIC_ACQUIRE);
  // Once `completed` has moved on, the entry may hold a CQE of a later lap.
  const bool awaited = kind_of(tail, queue.pair, ticket) == mlx5::CqeKind::never_written &&
                       !peek_completed(queue).is_after(done);
  return awaited ? hal::Watch::change(word, tail) : hal::Watch::over();
}

BELFRY_INLINE hal::Watch watch_groups(const SendQueue& queue, Position end) {
  const Position done = peek_completed(queue);
  if (!end.is_after(done)) return hal::Watch::over();
  return wqebbs_missing(queue, end, done) > 0 ? watch_completed(queue, end, 1)
                                              : watch_cqe(queue, done, end.groups_since(done));
}

BELFRY_INLINE hal::Watch watch_room(const SendQueue& queue, Position start, std::uint32_t size) {
  const Position end = start.after_group(size);
  const Position done = peek_completed(queue);
  const std::int32_t missing = wqebbs_missing(queue, end, done);
  if (missing <= 0) return hal::Watch::over();
  const auto wqebbs = static_cast<std::uint32_t>(missing);
  if (wqebbs > queue.pair.depth) return watch_completed(queue, end, 2);
  return watch_cqe(queue, done, hal::smaller((wqebbs + size - 1) / size, start.groups_since(done)));
}

// Out of line, so that operations which never wait pay nothing for the watches.

[[gnu::cold, gnu::noinline]] BELFRY_HD inline void pause_for_groups(const SendQueue& queue,
                                                                    Position end,
                                                                    const hal::ErrorChannel& errors,
                                                                    std::uint32_t attempt) {
  hal::keep_waiting(errors, attempt,
                    hal::heeds_watches() ? watch_groups(queue, end) : hal::Watch::anything());
}

[[gnu::cold, gnu::noinline]] BELFRY_HD inline void pause_for_room(
    const SendQueue& queue, Position start, std::uint32_t size, hal::Lanes together,
    hal::Lanes group, const hal::ErrorChannel& errors, std::uint32_t attempt) {
  if (hal::heeds_watches()) {
    const hal::Watch watch = size != 0 ? watch_room(queue, start, size) : hal::Watch::nothing();
    hal::keep_waiting(errors, attempt, watch.in_step_with(together));
  } else if (group != together) {
    hal::keep_waiting(errors, attempt);
  } else if (size != 0) {
    // The wave has no other group to hold up. So the leader polls alone, and the executor need not
    // run the other lanes for each poll.
    do hal::keep_waiting(errors, attempt++);
    while (!has_room(queue, start, size, errors));
  }
}
#endif

/// Pairs with the fence in poll().
BELFRY_INLINE Position acquire_completed(const SendQueue& queue) {
  return Position(hal::load_acquire<Scope::device>(&queue.cursors->completed));
}

/// The polling loop of await(). `done` is from acquire_completed(), and is before `end`.
BELFRY_OUTLINED void await_from(const SendQueue& stored, Position done, Position end,
                                const hal::ErrorChannel& errors) {
  // A local copy, because each acquire empties the nearest cache.
  const SendQueue queue = stored;
  for (std::uint32_t attempt = 0;
       end.is_after(done) && end.is_after(poll(queue, done, end.groups_since(done), end, errors));
       done = acquire_completed(queue)) {
    pause_for_groups(stored, end, errors, attempt++);
  }
}

/// Returns once every WQE before `end` is complete. The caller can then load the results of RDMA
/// reads and atomics. Results in GPU memory may first need flush_received().
BELFRY_INLINE void await(const SendQueue& queue, Position end, const hal::ErrorChannel& errors) {
  const Position done = acquire_completed(queue);
  if (end.is_after(done)) await_from(queue, done, end, errors);
}

/// Awaits everything that anybody has reserved so far.
BELFRY_INLINE void drain(const SendQueue& queue, const hal::ErrorChannel& errors) {
  await(queue, Position(hal::load<Scope::device>(&queue.cursors->reserved)), errors);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
