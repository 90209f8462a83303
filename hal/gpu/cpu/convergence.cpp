// Which of a wave's converging lanes go on together, and when.
//
// Lanes at one position form a group. It goes on once no other lane can still reach that position,
// so its members never depend on the schedule. Lanes in any_subset() form a group for each source
// line instead, and go on when the rest of the wave has stopped or seems to spin.

#include <algorithm>
#include <cstring>
#include <utility>

#include "hal/gpu/cpu/kernel.hpp"
#include "hal/gpu/cpu/position.hpp"
#include "hal/gpu/cpu/wave.hpp"

namespace belfry::hal::executor {
namespace {

// How long a group that need not wait for spinning lanes does wait. A turn of plain computation
// counts 1, and other turns count more.
constexpr int longest_hold = 1 << 14;
constexpr int polling_turn = longest_hold / 4;
constexpr int turn_before_subset = longest_hold / 64;
constexpr int most_passed_over = 256;

bool same_file(Site a, Site b) { return a.file == b.file || std::strcmp(a.file, b.file) == 0; }

bool at_same_call(const Lane& a, const Lane& b) {
  return a.wait == b.wait && a.operation == b.operation && a.site.line == b.site.line &&
         same_file(a.site, b.site);
}

/// Of two lanes in any_subset(), whether `a` seems to be behind. If it goes first it may catch up,
/// and larger groups ring fewer doorbells.
bool seems_behind(const Lane& a, const Lane& b) {
  return same_file(a.site, b.site) ? a.site.line < b.site.line : a.stack_used > b.stack_used;
}

}  // namespace

struct Wave::Group {
  const Lane* leader = nullptr;
  LaneMask members = 0;
  LaneMask behind = 0;   ///< Lanes that may yet join it.
  LaneMask joining = 0;  ///< Those of them that cannot be waiting for it.
};

void Wave::note_time_held() {
  const bool held = converging != 0 && (deferred & ~paused & ~lagging) != 0;
  const bool polled_lately = std::exchange(accessed, false);
  const auto waits_at_position = [&] {
    bool found = false;
    for_each_lane(converging, [&](int id) { found |= lanes[id].wait != Wait::any_subset; });
    return found;
  };
  if (held) {
    time_held += !waits_at_position() ? turn_before_subset : polled_lately ? polling_turn : 1;
  } else {
    time_held = 0;
  }
  if (time_held > longest_hold) lagging |= deferred;
}

Wave::Group Wave::group_of(const Lane& leader) const {
  Group group{&leader, leader.bit};
  if (leader.wait == Wait::any_subset) {
    for_each_lane(converging, [&](int id) {
      if (at_same_call(lanes[id], leader)) group.members |= lanes[id].bit;
    });
    return group;
  }
  // Lanes at a block's or the grid's barrier cannot move before the leader does.
  for_each_lane(live & ~(at_block | at_grid | leader.bit), [&](int id) {
    const Lane& lane = lanes[id];
    const Progress progress = progress_against(lane.task.frame, leader.task.frame);
    if (progress == Progress::behind || progress == Progress::joining) {
      group.behind |= lane.bit;
      if (progress == Progress::joining) group.joining |= lane.bit;
    } else if (progress == Progress::level && (converging & lane.bit) != 0 &&
               at_same_call(lane, leader)) {
      group.members |= lane.bit;
    }
  });
  return group;
}

bool Wave::must_wait(const Group& group) const {
  switch (group.leader->wait) {
    case Wait::any_subset:
      return passed_over <= most_passed_over && (deferred & ~paused & ~lagging) != 0;
    case Wait::in_step:
      // Only one program counter a wave keeps a branch's lanes from waiting for those after it.
      if (group.joining != 0 && group.leader->operation == WaveOperation::in_step) return true;
      return (group.behind & (ready | deferred | converging) & ~paused & ~lagging) != 0;
    default: return group.behind != 0;
  }
}

// Lanes whose mask names a member cannot move before the group does. The exception is AMD's
// __syncwarp(), which waits only for the lanes of its own branch.
bool Wave::set_aside_masked(Group& group) {
  LaneMask stuck = 0;
  LaneMask syncing = 0;
  for_each_lane(group.behind & masked, [&](int id) {
    const Lane& lane = lanes[id];
    if ((lane.mask & group.members) == 0) return;
    const bool is_syncwarp = lane.operation == WaveOperation::sync && lane.mask == ~LaneMask{0} &&
                             lane.site.file != nullptr;
    (is_syncwarp && warpSize == amd_wave_size ? syncing : stuck) |= lane.bit;
  });
  group.behind &= ~stuck;
  group.joining &= ~stuck;
  if (syncing == 0 || group.leader->wait != Wait::converged || group.behind != syncing)
    return false;
  masked &= ~syncing;
  wake(syncing);
  compute(syncing);
  return true;
}

bool Wave::may_leave_named_barrier() const {
  return at_named != 0 && std::ranges::any_of(block->waves, [&](const Wave& other) {
           return &other != this && other.can_run() &&
                  !(other.stalled && (other.ready | other.deferred) == 0);
         });
}

bool Wave::release_converging() {
  const bool held_up = (spinning & (ready | deferred)) != 0;
  const bool overdue = passed_over > most_passed_over;
  Group subset;
  LaneMask behind_blocked_lanes = 0;
  LaneMask released = 0;
  for (LaneMask rest = converging; rest != 0;) {
    Group group = group_of(lanes[std::countr_zero(rest)]);
    if (set_aside_masked(group)) return true;
    rest &= ~group.members;
    if (held_up && free_of_spinners(group.members) == 0) continue;
    if (must_wait(group)) {
      if ((group.behind & converging) == 0) behind_blocked_lanes = group.members;
    } else if (group.leader->wait != Wait::any_subset || overdue) {
      release(group.members);
      released |= group.members;
    } else if (subset.members == 0 || seems_behind(*group.leader, *subset.leader)) {
      subset = group;
    }
  }

  stalled = false;
  if (released == 0) {
    released = subset.members;
    if (released == 0 && (ready | deferred) == 0) {
      // No lane can move unless this group does, so the lanes behind it would never have joined.
      stalled = may_leave_named_barrier();
      if (!stalled) released = behind_blocked_lanes;
    }
    if (released == 0) return false;
    release(released);
  }
  passed_over = overdue || converging == 0 ? 0 : passed_over + 1;
  return true;
}

void Wave::release(LaneMask group) {
  converging &= ~group;
  // Lanes that take a lock in turn stay marked, or each holder would wait for the rest again.
  if (lanes[std::countr_zero(group)].wait != Wait::in_step || (group & ~lagging) != 0)
    lagging &= ~group;
  wake(group);
  const WaveOperation operation = lanes[std::countr_zero(group)].operation;
  if (operation == WaveOperation::in_step) return;
  if (operation != WaveOperation::active_mask) {
    compute(group);
    return;
  }
  while (group != 0) {
    const bool split = scatter != nullptr && scatter->below(2) == 0;
    const LaneMask part = split ? group & scatter->next() : group;
    for_each_lane(part, [&](int id) { lanes[id].value = part; });
    group &= ~part;
  }
}

}  // namespace belfry::hal::executor
