// Creating and destroying contexts. Their queues are made and connected at start-up, because an RC
// queue needs its peer's help and creating a context is not collective.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/detail/state.hpp>
#include <belfry/detail/target.hpp>
#include <belfry/hal/base/atomic.hpp>
#include <belfry/hal/base/error_channel.hpp>
#include <belfry/hal/nic/barriers.hpp>
#include <belfry/stats.hpp>
#include <belfry/team.hpp>

namespace belfry::detail {

/// On the host's processor a context gets its queues' memory when it is first wanted. Any threads
/// may ask at once, and again.
void give_queues(ContextState& context);

inline namespace BELFRY_PLATFORM {

/// A context's word of SideState::contexts_taken while it is in use.
BELFRY_INLINE std::uint32_t taken_for(Team team) {
  return static_cast<std::uint32_t>(team.index()) + 1;
}

/// The number of contexts that are taken or promised.
BELFRY_INLINE std::uint32_t* contexts_promised(const SideState& side) {
  return side.contexts_taken + side.context_count + 1;
}

/// Whether one of the contexts is now the caller's to find. A search alone could not tell: it can
/// miss every free one while other threads destroy theirs and create new ones.
BELFRY_INLINE bool promise_context(const SideState& side) {
  const std::uint32_t count = side.context_count - 1;
  std::uint32_t* promised = contexts_promised(side);
  // Looking first keeps threads that retry from holding the number above the limit for ever.
  if (hal::load<Scope::device>(promised) >= count) return false;
  if (hal::fetch_add<Scope::device>(promised, 1) < count) return true;
  hal::fetch_add<Scope::device>(promised, ~std::uint32_t{0});
  return false;
}

BELFRY_INLINE const ContextState* context_with(const SideState& side, std::uint64_t serial) {
  return side.contexts + serial % ContextState::serial_step;
}

/// Gives its serial, or 0 if the team is invalid or every context is taken.
BELFRY_OUTLINED std::uint64_t create_context(const SideState& side, Team team) {
  if (!team.valid()) return 0;
  const TeamState& members = team_state(side, team);
  if (!promise_context(side)) {
    hal::out_of_contexts(side.errors);
    return 0;
  }
  const std::uint32_t count = side.context_count - 1;
  std::uint32_t index =
      1 + hal::fetch_add<Scope::device>(side.contexts_taken + side.context_count, 1) % count;
  while (hal::compare_swap<Scope::device>(side.contexts_taken + index, 0, taken_for(team)) != 0) {
    index = 1 + index % count;
  }
  hal::fence<Scope::device>();  // Pairs with the one in destroy_context().
  ContextState& context = side.contexts[index];
  if (context.queues == nullptr) BELFRY_GPU_OR_HOST(void(), give_queues(context));
  context.team = &members;
  context.members = members.members;
  context.my_rank = members.my_rank;
  context.team_generation = members.generation;
  return context.serial += ContextState::serial_step;
}

/// Numbered context i always exists, and shares its queues with the i-th that can be created.
BELFRY_OUTLINED const ContextState* numbered_context(const SideState& side, int number) {
  const std::uint32_t count = side.context_count - 1;
  if (static_cast<std::uint32_t>(number) >= count) {
    fail(side.errors, ErrorCode::bad_context, static_cast<std::uint64_t>(number), count);
  }
  ContextState& context = side.contexts[side.context_count + number];
  BELFRY_GPU_OR_HOST(void(), give_queues(context));
  return &context;
}

/// Out of line, because every call on a context has this branch.
[[noreturn]] BELFRY_OUTLINED void fail_as_stale(const ContextState& context) {
  fail(context.side->errors, ErrorCode::not_created, 0);
}

/// Its operations must be complete.
BELFRY_OUTLINED void destroy_context(const ContextState& context) {
  const SideState& side = *context.side;
  const std::ptrdiff_t index = &context - side.contexts;
  if (index == 0 || index >= side.context_count) fail(side.errors, ErrorCode::default_destroyed, 0);
  if (context.members.count == 0) fail(side.errors, ErrorCode::not_created, 0);
  side.contexts[index].members.count = 0;
  side.contexts[index].serial += ContextState::serial_step;
  for (std::size_t kind = 0; context.operations != nullptr && kind < operation_kinds; ++kind) {
    hal::fetch_add<Scope::device>(side.past_operations + kind,
                                  hal::exchange<Scope::device>(context.operations + kind, 0));
  }
  hal::fence<Scope::device>();
  hal::store<Scope::device>(side.contexts_taken + index, 0);
  hal::fetch_add<Scope::device>(contexts_promised(side), ~std::uint32_t{0});
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
