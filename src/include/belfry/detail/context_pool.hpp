// Creating and destroying contexts. Their queues are made and connected at start-up, because an RC
// queue needs its peer's help and creating a context is not collective.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/detail/state.hpp>
#include <belfry/detail/target.hpp>
#include <belfry/hal/alarm.hpp>
#include <belfry/hal/atomic.hpp>
#include <belfry/hal/barriers.hpp>
#include <belfry/stats.hpp>
#include <belfry/team.hpp>

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

/// A context's word of SideState::contexts_taken while it is in use.
BELFRY_INLINE std::uint32_t taken_for(Team team) {
  return static_cast<std::uint32_t>(team.index()) + 1;
}

/// Null if the team is invalid or every context is taken.
BELFRY_OUTLINED const ContextState* create_context(const SideState& side, Team team) {
  if (!team.valid()) return nullptr;
  const TeamState& members = team_state(side, team);
  const std::uint32_t count = side.context_count - 1;
  const std::uint32_t first =
      hal::fetch_add<Scope::device>(side.contexts_taken + side.context_count, 1);
  for (std::uint32_t tried = 0; tried < count; ++tried) {
    const std::uint32_t index = 1 + (first % count + tried) % count;
    if (hal::compare_swap<Scope::device>(side.contexts_taken + index, 0, taken_for(team)) != 0)
      continue;
    hal::fence<Scope::device>();  // Pairs with the one in destroy_context().
    ContextState& context = side.contexts[index];
    context.team = &members;
    context.members = members.members;
    return &context;
  }
  hal::out_of_contexts(side.alarm);
  return nullptr;
}

/// Its operations must be complete.
BELFRY_OUTLINED void destroy_context(const ContextState& context) {
  const SideState& side = *context.side;
  const std::ptrdiff_t index = &context - side.contexts;
  if (index == 0) fail(side.alarm, FaultKind::default_destroyed, 0);
  if (context.members.count == 0) fail(side.alarm, FaultKind::not_created, 0);
  side.contexts[index].members.count = 0;
  for (std::size_t kind = 0; context.operations != nullptr && kind < operation_kinds; ++kind) {
    hal::fetch_add<Scope::device>(side.past_operations + kind,
                                  hal::exchange<Scope::device>(context.operations + kind, 0));
  }
  hal::fence<Scope::device>();
  hal::store<Scope::device>(side.contexts_taken + index, 0);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
