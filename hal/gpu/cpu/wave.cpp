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

/// Turns the operands of a group into its results.
// NOLINTNEXTLINE(readability-make-member-function-const): it changes the lanes.
void Wave::compute(LaneMask group) {
  if (const Task& task = lanes[std::countr_zero(group)].task;
      task.checker != nullptr && task.calls == 0) {
    task.checker->open_barrier(CheckerHooks::BarrierScope::wave, block->index, lanes[0].thread,
                               group);
  }
  std::array<std::uint64_t, widest_wave> operands;  // Only the group's entries are read.
  LaneMask votes = 0;
  for_each_lane(group, [&](int id) {
    operands[id] = lanes[id].value;
    votes |= static_cast<LaneMask>(operands[id] != 0) << id;
  });

  // NVIDIA leaves this undefined, and 0 would let a sum over too many lanes come out right.
  const std::uint64_t of_absent_lane = block->kernel->nvidia ? 0xa5a5'a5a5'a5a5'a5a5 : 0;
  LaneMask peers = 0;
  for_each_lane(group, [&](int id) {
    Lane& lane = lanes[id];
    switch (lane.operation) {
      case WaveOperation::sync:
      case WaveOperation::in_step:
      case WaveOperation::active_mask: break;
      case WaveOperation::ballot: lane.value = votes; break;
      case WaveOperation::all: lane.value = votes == group ? 1 : 0; break;
      case WaveOperation::shuffle:
        lane.value = ((group >> lane.source) & 1U) != 0 ? operands[lane.source] : of_absent_lane;
        break;
      case WaveOperation::match:
        if ((peers & lane.bit) == 0) {
          peers = 0;
          for_each_lane(group, [&](int other) {
            peers |= static_cast<LaneMask>(operands[other] == operands[id]) << other;
          });
        }
        lane.value = peers;
        break;
    }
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
  LaneMask differences = 0;
  for_each_lane(group, [&](int id) { differences |= lanes[id].mask ^ mask; });
  if ((differences & live) != 0) return;
  if (block->kernel->nvidia) {
    const WaveOperation operation = lanes[std::countr_zero(group)].operation;
    bool same = true;
    for_each_lane(group, [&](int id) { same &= lanes[id].operation == operation; });
    if (!same) return;
  }
  masked &= ~group;
  wake(group);
  compute(group);
}

void Wave::remove(const Lane& lane) {
  live &= ~lane.bit;
  spinning &= ~lane.bit;
  for_each_lane(masked, [&](int id) {
    if ((masked & lanes[id].bit) != 0) try_complete(lanes[id]);
  });
}

}  // namespace belfry::hal::executor
