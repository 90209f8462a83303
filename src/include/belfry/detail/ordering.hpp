// Fence and quiet. Every `pe` here is a valid PE number in the world team.
#pragma once

#include <cstdint>

#include <belfry/detail/flush.hpp>
#include <belfry/detail/group.hpp>
#include <belfry/detail/queue/await.hpp>
#include <belfry/detail/target.hpp>
#include <belfry/hal/nic/barriers.hpp>

namespace belfry::detail {

/// Lets a host thread await what kernels have posted so far under the same handle.
void await_kernel_posts(const ContextState& context);

inline namespace BELFRY_PLATFORM {

/// Keeps later operations behind those already on the queue. Adaptive routing lets anything
/// overtake a write, so by default this function drains the queue. With `--queue-order` it drains
/// only if a non-fetching atomic, or a WQE to a PE of this node, was posted since the last fence.
BELFRY_HD inline void order_queue(const SendQueue& queue, const SideState& side) {
  if (!side.queue_order) {
    drain(queue, side.errors);
    return;
  }
  QueueCursors& cursors = *queue.cursors;
  // Pairs with the fence in publish_group(), so that drain() sees the reservation of every WQE that
  // `posted` counts.
  const std::uint64_t posted = hal::load_acquire<Scope::device>(&cursors.overtakable);
  if (posted <= hal::load_acquire<Scope::device>(&cursors.fenced)) return;
  drain(queue, side.errors);
  // Pairs with the acquire of `fenced` above. A racing fence may store a smaller count, which only
  // costs another wait.
  hal::fence<Scope::device>();
  hal::store<Scope::device>(&cursors.fenced, posted);
}

/// Another wave may have posted to any of the queues that serve `pe`.
template <class Action>
BELFRY_INLINE void for_each_queue_to(const ContextState& context, int pe, Action action) {
  const SendQueue* queues = context.queues + first_queue_to(context, pe);
  BELFRY_ROLLED
  for (std::uint32_t i = 0; i < context.queue_run; ++i) action(queues[i], *context.side);
}

/// The calling threads, `Group`, divide the context's queues among themselves.
template <class Group, class Action>
BELFRY_INLINE void for_each_queue(const ContextState& context, Action action) {
  if (context.members.count == 0) fail(context.side->errors, ErrorCode::not_created, 0);
  Group::sync();
  for (std::uint32_t i = Group::rank(); i < context.queue_count; i += Group::size()) {
    action(context.queues[i], *context.side);
  }
  Group::sync();
}

// Each fence() and quiet() starts with a memory fence, for the operations that used direct loads
// and stores. That memory fence pairs with the acquire in a peer's wait for a later flag.

template <class Group>
BELFRY_HD void fence(const ContextState& context) {
  hal::fence<Scope::system>();
  for_each_queue<Group>(
      context, [](const SendQueue& queue, const SideState& side) { order_queue(queue, side); });
}

template <class Group>
BELFRY_HD void fence(const ContextState& context, int pe) {
  hal::fence<Scope::system>();
  once<Group>([&] {
    for_each_queue_to(context, pe, [](const SendQueue& queue, const SideState& side) {
      order_queue(queue, side);
    });
  });
}

template <class Group>
BELFRY_HD void quiet(const ContextState& context) {
  hal::complete_stores();
  for_each_queue<Group>(context, [](const SendQueue& queue, const SideState& side)
                                     BELFRY_LAMBDA { drain(queue, side.errors); });
  if (Group::rank() == 0) flush_received(*context.side);
  Group::sync();
}

template <class Group>
BELFRY_HD void quiet(const ContextState& context, int pe) {
  hal::complete_stores();
  once<Group>([&] {
    for_each_queue_to(context, pe, [](const SendQueue& queue, const SideState& side) BELFRY_LAMBDA {
      drain(queue, side.errors);
    });
    flush_received(*context.side);
  });
}

/// The first half of a barrier. Programs expect a barrier on the host also to complete the puts
/// that an ended kernel left in flight.
template <class Group>
BELFRY_INLINE void quiet_for_barrier(const ContextState& context) {
  quiet<Group>(context);
  BELFRY_GPU_OR_HOST(void(), await_kernel_posts(context));
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
