#include "hal/gpu/cpu/wave.hpp"

#include <array>
#include <cstring>

#include <belfry/hal/base/checker_hooks.hpp>

#include "hal/gpu/cpu/kernel.hpp"

namespace belfry::hal::executor {
namespace {

constexpr int widest_wave = 64;
// Prime, so that turns do not always end at the same place in a loop.
constexpr int operations_in_turn = 61;
// How long an active mask waits for lanes that are busy, and for groups that keep overtaking it.
constexpr int most_turns_held = 64;
constexpr int most_passed_over = 256;

const Lane& first(std::span<const Lane> lanes, LaneMask mask) {
  return lanes[std::countr_zero(mask)];
}

bool same_file(Site a, Site b) { return a.file == b.file || std::strcmp(a.file, b.file) == 0; }

/// The lanes of `among` that wait at the same operation as its first lane.
LaneMask first_group(std::span<const Lane> lanes, LaneMask among) {
  const Lane& leader = first(lanes, among);
  LaneMask group = 0;
  for_each_lane(among, [&](int id) {
    const Lane& lane = lanes[id];
    if (lane.site.line == leader.site.line && lane.wait == leader.wait &&
        lane.operation == leader.operation && same_file(lane.site, leader.site)) {
      group |= lane.bit;
    }
  });
  return group;
}

bool reads_absent_lane(const Wave& wave, LaneMask group) {
  if (first(wave.lanes, group).operation != WaveOperation::shuffle) return false;
  LaneMask sources = 0;
  for_each_lane(group, [&](int id) { sources |= LaneMask{1} << wave.lanes[id].source; });
  return (sources & wave.converging & ~group) != 0;
}

/// Whether group `a` seems to be behind group `b` in the program, so that it should run first and
/// may catch up. The control-flow graph is not known, so this goes by what the lanes show.
bool is_behind(const Wave& wave, LaneMask a, LaneMask b) {
  const bool b_needs_others = reads_absent_lane(wave, b);
  if (reads_absent_lane(wave, a) != b_needs_others) return b_needs_others;
  const Lane& one = first(wave.lanes, a);
  const Lane& other = first(wave.lanes, b);
  if (same_file(one.site, other.site)) return one.site.line < other.site.line;
  // An active mask is right for any subset, so it loses nothing by going first.
  if (one.wait != other.wait) return one.wait == Wait::active_mask;
  return one.stack_used > other.stack_used;
}

/// Turns the operands of a group into its results.
void compute(std::span<Lane> lanes, LaneMask group) {
  if (const Lane& one = first(lanes, group); one.task.checker != nullptr && one.task.calls == 0) {
    one.task.checker->open_barrier(CheckerHooks::BarrierScope::wave, one.wave->block->index,
                                   lanes[0].thread, group);
  }
  std::array<std::uint64_t, widest_wave> operands;  // Only the group's entries are read.
  LaneMask votes = 0;
  for_each_lane(group, [&](int id) {
    operands[id] = lanes[id].value;
    votes |= static_cast<LaneMask>(operands[id] != 0) << id;
  });

  LaneMask peers = 0;
  for_each_lane(group, [&](int id) {
    Lane& lane = lanes[id];
    switch (lane.operation) {
      case WaveOperation::sync: break;
      case WaveOperation::ballot: lane.value = votes; break;
      case WaveOperation::all: lane.value = votes == group ? 1 : 0; break;
      case WaveOperation::shuffle:
        lane.value = ((group >> lane.source) & 1U) != 0 ? operands[lane.source] : 0;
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

}  // namespace

void Wave::begin_turn() {
  const bool held = converging != 0 && (deferred & ~paused & ~lagging) != 0;
  turns_held = held ? turns_held + 1 : 0;
  if (turns_held > most_turns_held) lagging |= deferred;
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

bool Wave::release_converging() {
  if ((deferred & ~paused & ~lagging) != 0) return false;
  // A ballot or shuffle would give wrong results without the lanes that are still spinning. An
  // active mask must go on without them, as they may be waiting for what its lanes will send.
  const bool all_have_stopped = (ready | deferred) == 0;
  const bool held_up = (spinning & (ready | deferred)) != 0;
  const bool overdue = passed_over > most_passed_over;

  LaneMask best = 0;
  bool released = false;
  for (LaneMask rest = converging; rest != 0;) {
    const LaneMask group = first_group(lanes, rest);
    rest &= ~group;
    if (held_up && free_of_spinners(group) == 0) continue;
    const bool any_subset_will_do = first(lanes, group).wait == Wait::active_mask;
    if (overdue && any_subset_will_do) {
      release(group);
      released = true;
    } else if ((all_have_stopped || any_subset_will_do) &&
               (best == 0 || is_behind(*this, group, best))) {
      best = group;
    }
  }
  if (!released && best == 0) return false;
  if (!released) release(best);
  passed_over = overdue || converging == 0 ? 0 : passed_over + 1;
  return true;
}

void Wave::release(LaneMask group) {
  converging &= ~group;
  lagging &= ~group;
  wake(group);
  if (first(lanes, group).wait != Wait::active_mask) {
    compute(lanes, group);
    return;
  }
  while (group != 0) {
    const bool split = scatter != nullptr && scatter->below(2) == 0;
    const LaneMask part = split ? group & scatter->next() : group;
    for_each_lane(part, [&](int id) { lanes[id].value = part; });
    group &= ~part;
  }
}

void Wave::complete_masked(LaneMask mask) {
  const LaneMask group = mask & live;
  LaneMask differences = 0;
  for_each_lane(group, [&](int id) { differences |= lanes[id].mask ^ mask; });
  if ((differences & live) != 0) return;
  masked &= ~group;
  wake(group);
  compute(lanes, group);
}

void Wave::remove(const Lane& lane) {
  live &= ~lane.bit;
  spinning &= ~lane.bit;
  for_each_lane(masked, [&](int id) {
    if ((masked & lanes[id].bit) != 0) try_complete(lanes[id]);
  });
}

}  // namespace belfry::hal::executor
