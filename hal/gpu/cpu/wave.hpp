// Which lane of a wave runs next, and what its wave operations give. Nothing here switches stacks.
//
// A wave runs in turns. In a turn its ready lanes run one after another, each until it blocks,
// pauses, uses up its time slice or exits. The turn ends when no lane is ready and no waiting
// group may go on.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include <belfry/hal/gpu/executor.hpp>

#include "hal/base/random.hpp"
#include "hal/gpu/cpu/include/hip/detail/coordinates.h"

namespace belfry::hal::executor {

struct Block;
struct Fiber;
struct Wave;

/// A set of the lanes of one wave.
using LaneMask = std::uint64_t;

/// A wave of this size has one program counter. Only AMD's GPUs have such waves.
constexpr int amd_wave_size = 64;

/// What a blocked lane waits in.
enum class Wait : std::uint8_t {
  masked,
  converged,  ///< For every lane that may reach its position.
  in_step,    ///< The same, but not for lanes that spin.
  any_subset,
  block,
  named,
  grid,
};

struct Lane {
  Wave* wave = nullptr;
  Fiber* fiber = nullptr;  ///< Null until the lane first runs.
  LaneMask bit = 0;
  LaneMask mask = 0;
  LaneMask converged = 0;   ///< See set_converged_scope().
  std::uint64_t value = 0;  ///< The operand of a wave operation, then its result.
  Coordinates coordinates{};
  std::uint8_t id = 0;
  std::uint8_t source = 0;  ///< The lane that a shuffle reads, or a named barrier's number.
  Wait wait = Wait::masked;
  WaveOperation operation = WaveOperation::sync;

  Site site{};
  std::uintptr_t stack_used = 0;   ///< At the last any_subset().
  std::int32_t preempt_count = 0;  ///< Running::preempt_count, during a wave operation.
  std::int32_t time_slice_at_pause = 0;
  std::uint32_t last_attempt = 0;
  std::uint16_t thread = 0;
  std::uint16_t steps_since_pause = 0;
  Task task;
};

struct Wave {
  // Each live lane is either running or in exactly one of these.
  LaneMask ready = 0;       ///< Runs in this turn.
  LaneMask deferred = 0;    ///< Runs in the next turn.
  LaneMask masked = 0;      ///< Waits for the lanes that its mask names.
  LaneMask converging = 0;  ///< Waits to learn which lanes join it.
  LaneMask at_block = 0;
  LaneMask at_named = 0;
  LaneMask at_grid = 0;
  Lane* interrupted = nullptr;  ///< Was running when the turn was suspended for other waves.

  LaneMask live = 0;
  LaneMask paused = 0;           ///< Deferred by pause().
  LaneMask polled = 0;           ///< Has paused in this Kernel::Sweep.
  LaneMask lagging = 0;          ///< Has kept others waiting for so long that it may be spinning.
  LaneMask spinning = 0;         ///< Under lockstep: paused lately, and so holds up the others.
  LaneMask spinning_before = 0;  ///< As this turn began. Until then the others keep in step.

  std::span<Lane> lanes;
  Block* block = nullptr;
  Random* scatter = nullptr;  ///< Null unless Options::scatter_seed is set.
  int budget = 0;             ///< Operations left in this turn.
  int time_held = 0;          ///< For how long converging lanes have waited for deferred ones.
  int passed_over = 0;        ///< Groups that have gone on while others were left converging.
  bool accessed = false;      ///< In this turn a lane has made accesses that may be polls.
  bool stalled = false;       ///< Its converging lanes wait only for lanes at a named barrier.

  [[nodiscard]] bool can_run() const {
    return (ready | deferred | converging) != 0 || interrupted != nullptr;
  }

  void begin_turn();

  /// Takes the lane to run next. Null: the turn is over.
  Lane* take_next() {
    if (ready == 0 || spinning != 0 || scatter != nullptr) [[unlikely]] {
      return choose_next();
    }
    Lane* lane = &lanes[std::countr_zero(ready)];
    ready &= ready - 1;
    return lane;
  }

  /// Lets blocked lanes go on: in the next turn if this one has gone on for long enough.
  void wake(LaneMask group) { (--budget > 0 ? ready : deferred) |= group; }

  /// Completes the operation of a lane in `masked`, if all that it waits for have come.
  void try_complete(const Lane& lane) {
    if ((lane.mask & live & ~masked) == 0) complete_masked(lane.mask);
  }

  void remove(const Lane& lane);

 private:
  [[nodiscard]] bool is_held_up() const {
    return (spinning & spinning_before & (ready | deferred)) != 0;
  }
  [[nodiscard]] LaneMask free_of_spinners(LaneMask among) const;
  Lane* choose_next();
  void complete_masked(LaneMask mask);
  struct Operands;
  void compute(LaneMask group);
  void compute(LaneMask group, const Operands& operands);

  // These are in convergence.cpp.
  struct Group;
  void note_time_held();
  [[nodiscard]] Group group_of(const Lane& leader) const;
  bool set_aside_masked(Group& group);
  [[nodiscard]] bool must_wait(const Group& group) const;
  [[nodiscard]] bool may_leave_named_barrier() const;
  bool release_converging();
  void release(LaneMask group);
};

/// Calls `visit(id)` for each lane of `mask`, lowest first.
template <class Visitor>
[[gnu::always_inline]] inline void for_each_lane(LaneMask mask, Visitor visit) {
  for (; mask != 0; mask &= mask - 1) visit(std::countr_zero(mask));
}

}  // namespace belfry::hal::executor
