#include "hal/gpu/cpu/wave.hpp"

#include <array>

#include <belfry/hal/base/checker_hooks.hpp>

#include "hal/gpu/cpu/kernel.hpp"

namespace belfry::hal::executor {
namespace {

constexpr int widest_wave = 64;
// Prime, so that turns do not always end at the same place in a loop.
constexpr int operations_in_turn = 61;

}  // namespace

/// What the lanes of a group have brought to their wave operations.
struct Wave::Operands {
  std::array<std::uint64_t, widest_wave> values;  ///< Only the group's entries are set.
  LaneMask votes = 0;
  LaneMask in_every_mask = ~LaneMask{0};
  LaneMask in_any_mask = 0;
  unsigned operations = 0;  ///< A bit for each WaveOperation.

  Operands(std::span<const Lane> lanes, LaneMask group) {
    for_each_lane(group, [&](int id) {
      const Lane& lane = lanes[id];
      values[id] = lane.value;
      votes |= lane.value != 0 ? lane.bit : 0;
      in_every_mask &= lane.mask;
      in_any_mask |= lane.mask;
      operations |= 1U << static_cast<unsigned>(lane.operation);
    });
  }
};

void Wave::compute(LaneMask group) { compute(group, Operands(lanes, group)); }

/// Turns the operands of a group into its results.
// NOLINTNEXTLINE(readability-make-member-function-const): it changes the lanes.
void Wave::compute(LaneMask group, const Operands& operands) {
  if (const Task& task = lanes[std::countr_zero(group)].task;
      task.checker != nullptr && task.calls == 0) {
    task.checker->open_barrier(CheckerHooks::BarrierScope::wave, block->index, lanes[0].thread,
                               group);
  }
  const auto answer = [&](WaveOperation operation, auto result) {
    if ((operands.operations >> static_cast<unsigned>(operation) & 1U) == 0) return;
    for_each_lane(group, [&](int id) {
      if (lanes[id].operation == operation) lanes[id].value = result(lanes[id]);
    });
  };
  answer(WaveOperation::ballot, [&](const Lane&) { return operands.votes; });
  answer(WaveOperation::all, [&](const Lane&) { return operands.votes == group ? 1 : 0; });

  // NVIDIA leaves this undefined, and 0 would let a sum over too many lanes come out right.
  const std::uint64_t of_absent_lane = block->kernel->nvidia ? 0xa5a5'a5a5'a5a5'a5a5 : 0;
  answer(WaveOperation::shuffle, [&](const Lane& lane) {
    return ((group >> lane.source) & 1U) != 0 ? operands.values[lane.source] : of_absent_lane;
  });

  LaneMask peers = 0;
  answer(WaveOperation::match, [&](const Lane& lane) {
    if ((peers & lane.bit) != 0) return peers;
    peers = 0;
    for_each_lane(group, [&](int other) {
      peers |= static_cast<LaneMask>(operands.values[other] == lane.value) << other;
    });
    return peers;
  });
}

void Wave::begin_turn() {
  note_time_held();
  ready |= deferred;
  deferred = 0;
  paused = 0;
  spinning_before = spinning;
  budget = operations_in_turn;
}

// A wave with one program counter would have taken a converged scope through its stretch before it
// turned to lanes outside it, so those cannot hold it up. Its own lanes can.
LaneMask Wave::free_of_spinners(LaneMask among) const {
  const LaneMask holding_up = spinning & (ready | deferred);
  LaneMask free = among & spinning;
  for_each_lane(among & ~spinning, [&](int id) {
    const LaneMask converged = lanes[id].converged;
    if (converged != 0 && (converged & holding_up) == 0) free |= lanes[id].bit;
  });
  return free;
}

Lane* Wave::choose_next() {
  for (;;) {
    const LaneMask eligible = is_held_up() ? free_of_spinners(ready) : ready;
    if (eligible != 0) {
      const int start = scatter != nullptr ? static_cast<int>(scatter->below(widest_wave)) : 0;
      Lane& lane = lanes[(std::countr_zero(std::rotr(eligible, start)) + start) % widest_wave];
      ready &= ~lane.bit;
      return &lane;
    }
    if (converging == 0 || !release_converging()) return nullptr;
  }
}

void Wave::complete_masked(LaneMask mask) {
  const LaneMask group = mask & live;
  const Operands operands(lanes, group);
  if ((operands.in_every_mask & live) != group || (operands.in_any_mask & live) != group) return;
  if (block->kernel->nvidia && !std::has_single_bit(operands.operations)) return;
  masked &= ~group;
  wake(group);
  compute(group, operands);
}

void Wave::remove(const Lane& lane) {
  live &= ~lane.bit;
  spinning &= ~lane.bit;
  for_each_lane(masked, [&](int id) {
    if ((masked & lanes[id].bit) != 0) try_complete(lanes[id]);
  });
}

}  // namespace belfry::hal::executor
