// Creating and destroying contexts. Their queues are made and connected at start-up, because an RC
// queue needs its peer's help and creating a context is not collective.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/detail/group.hpp>
#include <belfry/detail/state.hpp>
#include <belfry/detail/target.hpp>
#include <belfry/hal/base/atomic.hpp>
#include <belfry/hal/base/error_channel.hpp>
#include <belfry/hal/gpu/block_locks.hpp>
#include <belfry/hal/nic/barriers.hpp>
#include <belfry/stats.hpp>
#include <belfry/team.hpp>

namespace belfry::detail {

/// On the host's processor a context gets its queues' memory when it is first wanted. Any threads
/// may ask at once, and again.
void give_queues(const ContextPool& pool, std::uint32_t index, ContextState& context);

inline namespace BELFRY_PLATFORM {

/// A context's word of ContextPool::taken while it is in use.
BELFRY_INLINE std::uint32_t taken_for(Team team) {
  return static_cast<std::uint32_t>(team.index()) + 1;
}

/// The number of contexts that are taken or promised.
BELFRY_INLINE std::uint32_t* contexts_promised(const ContextPool& pool) {
  return pool.taken + pool.count + 1;
}

/// Whether one of the contexts is now the caller's to find. A search alone could not tell: it can
/// miss every free one while other threads destroy theirs and create new ones.
BELFRY_INLINE bool promise_context(const ContextPool& pool) {
  std::uint32_t* promised = contexts_promised(pool);
  // Looking first keeps threads that retry from holding the number above the limit for ever.
  if (hal::load<Scope::device>(promised) >= pool.count) return false;
  if (hal::fetch_add<Scope::device>(promised, 1) < pool.count) return true;
  hal::fetch_add<Scope::device>(promised, ~std::uint32_t{0});
  return false;
}

BELFRY_INLINE ContextState* context_with(const SideState& side, std::uint64_t serial) {
  return side.contexts + serial % ContextState::serial_step;
}

/// Gives its serial, or 0 if the team is invalid or every context of the pool is taken.
BELFRY_OUTLINED std::uint64_t create_context(const SideState& side, const ContextPool& pool,
                                             Team team) {
  if (!team.valid()) return 0;
  const TeamState& members = team_state(side, team);
  if (!promise_context(pool)) {
    hal::run_out_of(side.errors, &pool == &side.owned ? hal::Supply::owned_contexts
                                 : hal::in_kernel()   ? hal::Supply::contexts
                                                      : hal::Supply::host_contexts);
    return 0;
  }
  std::uint32_t index = hal::fetch_add<Scope::device>(pool.taken + pool.count, 1) % pool.count;
  while (hal::compare_swap<Scope::device>(pool.taken + index, 0, taken_for(team)) != 0) {
    index = (index + 1) % pool.count;
  }
  hal::fence<Scope::device>();  // Pairs with the one in destroy_context().
  ContextState& context = pool.first[index];
  if (context.queues == nullptr) BELFRY_GPU_OR_HOST(void(), give_queues(pool, index, context));
  context.team = &members;
  context.members = members.members;
  context.my_rank = members.my_rank;
  context.team_generation = members.generation;
  return context.serial += ContextState::serial_step;
}

/// Makes the calling group the owner of a context that it has just created.
template <class Group>
BELFRY_HD void take_ownership(ContextState& context) {
  // A word of locks for each wave that a block can have, and one for the block.
  constexpr unsigned most_waves = 32;
  constexpr bool by_wave = Group::callers == hal::Callers::wave;
  std::uint32_t* locks =
      hal::block_words<most_waves + 1>() + (by_wave ? hal::wave_in_block() : most_waves);
  for (std::uint32_t i = Group::rank(); i < context.queue_count; i += Group::size()) {
    context.queues[i].owner_locks = locks;
  }
  once<Group>([&] {
    // The group's other contexts use the same word, but all its threads are here.
    *locks = 0;
    const bool is_named = block_id() != Handover::unknown_block;
    context.short_path_user =
        context.side->has_short_path() && is_named ? block_id() : ContextHead::no_block;
    context.owner = {hal::block_in_grid(), hal::launch_number(),
                     by_wave ? hal::wave_in_block() : Owner::any_wave};
  });
}

/// Ends the job if the context is owned by others. Another block would take its own shared memory
/// for the owner's locks. Another wave does no harm on a real GPU, so there the test is saved.
BELFRY_INLINE void require_owner(const ContextState& context) {
  if (!context.has_owner) return;
  const Owner& owner = context.owner;
  const bool other_launch = owner.launch != hal::launch_number();
  if (other_launch || owner.block != hal::block_in_grid() ||
      BELFRY_GPU_OR_HOST(false,
                         owner.wave != Owner::any_wave && owner.wave != hal::wave_in_block())) {
    fail(context.side->errors, ErrorCode::not_owner, owner.block, owner.wave, other_launch ? 1 : 0);
  }
}

/// Numbered context i always exists, and shares its queues with the i-th shareable one.
BELFRY_OUTLINED const ContextState* numbered_context(const SideState& side, int number) {
  const ContextPool& pool = side.shareable;
  if (static_cast<std::uint32_t>(number) >= pool.count) {
    fail(side.errors, ErrorCode::bad_context, static_cast<std::uint64_t>(number), pool.count);
  }
  ContextState& context = pool.first[pool.count + number];
  BELFRY_GPU_OR_HOST(void(), give_queues(pool, number, context));
  return &context;
}

/// Out of line, because every call on a context has this branch.
[[noreturn]] BELFRY_OUTLINED void fail_as_stale(const ContextState& context) {
  fail(context.side->errors, ErrorCode::not_created, 0);
}

/// Ends the job unless the caller may use the context by a handle with that serial.
BELFRY_INLINE void require_usable(const ContextState& context, std::uint64_t serial) {
  // The default context loads nothing for this.
  if (serial == 0) return;
  if (serial != context.serial) fail_as_stale(context);
  require_owner(context);
}

/// Its operations must be complete.
BELFRY_OUTLINED void destroy_context(const ContextState& context) {
  const SideState& side = *context.side;
  const ContextPool& pool = context.has_owner ? side.owned : side.shareable;
  const std::ptrdiff_t index = &context - pool.first;
  if (index < 0 || index >= pool.count) fail(side.errors, ErrorCode::default_destroyed, 0);
  if (context.members.count == 0) fail(side.errors, ErrorCode::not_created, 0);
  pool.first[index].members.count = 0;
  pool.first[index].serial += ContextState::serial_step;
  for (std::size_t kind = 0; context.operations != nullptr && kind < operation_kinds; ++kind) {
    hal::fetch_add<Scope::device>(side.past_operations + kind,
                                  hal::exchange<Scope::device>(context.operations + kind, 0));
  }
  hal::fence<Scope::device>();
  hal::store<Scope::device>(pool.taken + index, 0);
  hal::fetch_add<Scope::device>(contexts_promised(pool), ~std::uint32_t{0});
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
