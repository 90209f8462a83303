// Puts the API's calls in the terms of hal/checker.hpp. None of this runs unless a job is checked.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/detail/state.hpp>
#include <belfry/detail/target.hpp>
#include <belfry/hal/base/checker_hooks.hpp>
#include <belfry/team.hpp>

namespace belfry::detail {

using CallKind = hal::Call::Kind;
using CollectiveKind = hal::CollectiveCall::Kind;
using UpdateKind = hal::WordUpdate::Kind;

inline namespace BELFRY_PLATFORM {

BELFRY_HD inline hal::Call call_on(const ContextState& context, CallKind kind) {
  hal::Call call;
  call.kind = kind;
  call.context = &context;
  call.shared_domain = context.team == context.side->teams + Team::shared().index();
  return call;
}

BELFRY_HD inline hal::Call call_to(const ContextState& context, CallKind kind, int rank) {
  hal::Call call = call_on(context, kind);
  call.pe = world_pe(context, rank);
  const SideState& side = *context.side;
  // Loads and stores may overtake the WQEs to a PE of the same node.
  call.on_ordered_queue =
      side.queue_order && call.pe != side.my_pe && side.heap.copies[call.pe] == nullptr;
  return call;
}

BELFRY_HD inline hal::Call transfer_call(const ContextState& context, CallKind kind, int rank,
                                         const hal::Extent& remote, const hal::Extent& local,
                                         bool blocking) {
  hal::Call call = call_to(context, kind, rank);
  call.remote = remote;
  call.local = local;
  call.blocking = blocking;
  return call;
}

BELFRY_HD inline UpdateKind update_kind(AtomicOp op, bool changes) {
  if (op == AtomicOp::add) return changes ? UpdateKind::add : UpdateKind::read;
  if (op == AtomicOp::swap) return UpdateKind::set;
  return op == AtomicOp::compare_swap ? UpdateKind::compare_swap : UpdateKind::bitwise;
}

template <class T>
BELFRY_HD hal::Call atomic_call(const ContextState& context, int rank, AtomicOp op, const T* word,
                                std::uint64_t operand, std::uint64_t expected, bool fetches) {
  hal::Call call = call_to(context, CallKind::atomic, rank);
  call.update = {update_kind(op, operand != 0 || !fetches),
                 hal::WordUpdate::type_of<T>,
                 sizeof(T),
                 fetches,
                 word,
                 operand,
                 expected};
  return call;
}

BELFRY_HD inline hal::Call signal_call(const ContextState& context, int rank,
                                       const hal::Extent& remote, const hal::Extent& local,
                                       const std::uint64_t* word, std::uint64_t value, AtomicOp op,
                                       bool blocking) {
  hal::Call call = transfer_call(context, CallKind::put, rank, remote, local, blocking);
  call.update = atomic_call(context, rank, op, word, value, 0, false).update;
  return call;
}

BELFRY_HD inline hal::Call lock_call(const ContextState& context, CallKind kind, const long* lock) {
  hal::Call call = call_on(context, kind);
  call.remote = {lock, sizeof *lock};
  return call;
}

BELFRY_HD inline void name_members(const SideState& side, Team team,
                                   hal::CollectiveCall& collective) {
  const PeRange& members = team_state(side, team).members;
  collective.team = team.index();
  collective.first = members.first;
  collective.stride = members.stride;
  collective.size = members.count;
}

BELFRY_HD inline void name_members(const SideState& /*side*/, const ActiveSet& set,
                                   hal::CollectiveCall& collective) {
  collective.team = -1;
  collective.first = set.first;
  collective.stride = set.stride;
  collective.size = set.count;
  collective.work = set.sync;
}

template <class Members>
BELFRY_HD hal::Call collective_call(const ContextState& context, const Members& members,
                                    CollectiveKind kind, std::uint64_t first = 0,
                                    std::uint64_t second = 0, std::uint64_t third = 0) {
  hal::Call call = call_on(context, CallKind::collective);
  call.collective = {kind, 0, 0, 1, 0, nullptr, {first, second, third}};
  name_members(*context.side, members, call.collective);
  if (context.kernel_queues != nullptr) call.kernels_context = context.side->kernels_default;
  return call;
}

/// Says which bytes the collective under way writes and reads on this PE.
BELFRY_INLINE void announce_arrays(const hal::Extent& dest, const hal::Extent& source) {
  hal::tell_checker([&](auto& checker) {
    checker.touch(source, /*writes=*/false);
    checker.touch(dest, /*writes=*/true);
  });
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
