// The calls in which a lane waits for others: wave operations and barriers.

#include <utility>

#include <belfry/hal/base/checker_hooks.hpp>
#include <belfry/hal/gpu/frame.hpp>

#include "hal/gpu/cpu/running.hpp"

namespace belfry::hal::executor {
namespace {

/// The first half of block_lane(). The shield stays up until end_operation().
[[gnu::always_inline]] inline Resumption suspend(Lane& lane, SwitchEnd end = SwitchEnd::jump) {
  lane.preempt_count = running.preempt_count - 1;
  Lane* next = choose_successor(lane);
  if (next == &lane) {
    running.time_slice = full_time_slice;
    return nullptr;
  }
  check_stack(lane);
  return start_switch(*lane.fiber, prepare(next), end);
}

[[gnu::always_inline]] inline Resumption converge(Lane& lane, Wait wait, WaveOperation operation,
                                                  Site site) {
  lane.wait = wait;
  lane.operation = operation;
  lane.site = site;
  lane.wave->converging |= lane.bit;
  // Each of Belfry's calls begins with any_subset(), when the next lane is about to return from
  // one.
  return suspend(lane, wait == Wait::any_subset ? SwitchEnd::ret : SwitchEnd::jump);
}

/// A short cut for an operation whose mask names only the caller. It gives false unless the lane
/// would run next in any case.
[[gnu::always_inline]] inline bool complete_alone(Lane& lane) {
  Wave& wave = *lane.wave;
  if ((wave.ready | wave.spinning) != 0 || wave.budget <= 1 || wave.scatter != nullptr ||
      lane.task.checker != nullptr ||
      (lane.operation == WaveOperation::shuffle && lane.source != lane.id)) {
    return false;
  }
  if (lane.operation == WaveOperation::match) lane.value = lane.bit;
  if (lane.operation == WaveOperation::ballot) lane.value = lane.value != 0 ? lane.bit : 0;
  if (lane.operation == WaveOperation::all) lane.value = lane.value != 0 ? 1 : 0;
  --wave.budget;
  running.kernel->activity.progress = true;
  running.time_slice = full_time_slice;
  lane.preempt_count = running.preempt_count - 1;
  return true;
}

/// The frame that keeps the lane's position from being exact: an irreducible function's, or the
/// outermost one if that is no kernel's. Null: there is none.
const Frame* inexact_frame(const Frame& innermost) {
  for (const Frame* frame = &innermost;; frame = frame->caller) {
    if (frame->kind() == FrameKind::kernel) return nullptr;
    if (frame->kind() == FrameKind::irreducible || frame->caller == nullptr) return frame;
  }
}

bool has_exact_position(const Lane& lane) {
  return lane.task.frame != nullptr && inexact_frame(*lane.task.frame) == nullptr;
}

[[noreturn, gnu::cold]] void refuse_inexact(const Lane& lane, Site site) {
  const Frame* frame = lane.task.frame != nullptr ? inexact_frame(*lane.task.frame) : nullptr;
  if (frame != nullptr && frame->kind() == FrameKind::irreducible) {
    fail_lane(
        "reached a wave operation without a mask at {}:{}, inside {}. That function jumps into a "
        "loop or to a computed label, so which lanes are converged is not defined. Enter each loop "
        "at its top, or use the _sync forms.",
        site.file, site.line, frame->name);
  }
  fail_lane(
      "reached a wave operation without a mask at {}:{}, but its kernel was compiled without "
      "tracking which lanes are converged. Compile the kernel's file with belfry cc -fgpu-rdc.",
      site.file, site.line);
}

Block::Tally wait_for_block(bool predicate, std::uint64_t value, Site site) {
  const PreemptGuard guard;
  Lane& lane = this_lane();
  Block& block = *lane.wave->block;
  lane.wait = Wait::block;
  lane.site = site;
  if (predicate) ++block.collective.count;
  if (lane.thread == 0) block.collective.first_value = value;
  lane.wave->at_block |= lane.bit;
  ++block.at_barrier;
  block.try_complete_barrier();
  block_lane(lane);
  return block.gathered;
}

}  // namespace

Resumption begin_any_subset(Site site) {
  ++running.preempt_count;
  Lane& lane = this_lane();
  lane.stack_used = running.stack_limit + lane.fiber->size - stack_pointer();
  return converge(lane, Wait::any_subset, WaveOperation::active_mask, site);
}

Resumption begin_with_converged(WaveOperation operation, std::uint64_t value, unsigned source_lane,
                                Site site) {
  ++running.preempt_count;
  Lane& lane = this_lane();
  if (!has_exact_position(lane)) refuse_inexact(lane, site);
  lane.task.frame->step += steps::one_event;
  lane.value = value;
  lane.source = static_cast<std::uint8_t>(source_lane & static_cast<unsigned>(warpSize - 1));
  // Under independent thread scheduling an active mask does not wait for lanes that spin.
  const bool independent = operation == WaveOperation::active_mask &&
                           (lane.wave->scatter != nullptr || running.kernel->nvidia);
  return converge(lane, independent ? Wait::in_step : Wait::converged, operation, site);
}

void keep_in_step(bool always_waits, Site site) {
  if (running.lane == nullptr || running.preempt_count != 0 || warpSize != amd_wave_size) return;
  const PreemptGuard guard;
  Lane& lane = *running.lane;
  if (lane.wave->scatter != nullptr || !has_exact_position(lane)) return;
  lane.task.frame->step += steps::one_event;
  lane.wait = always_waits ? Wait::converged : Wait::in_step;
  lane.operation = WaveOperation::in_step;
  lane.site = site;
  lane.wave->accessed = true;
  lane.wave->converging |= lane.bit;
  block_lane(lane);
}

Resumption begin_with_mask(std::uint64_t mask, WaveOperation operation, std::uint64_t value,
                           unsigned source_lane, Site site) {
  ++running.preempt_count;
  Lane& lane = this_lane();
  if ((mask & lane.bit) == 0) {
    fail_lane("is lane {}, which the mask {:#x} of its wave operation at {}:{} must include.",
              lane.id, mask, site.file != nullptr ? site.file : "a Belfry call", site.line);
  }
  lane.wait = Wait::masked;
  lane.operation = operation;
  lane.mask = mask;
  lane.value = value;
  lane.source = static_cast<std::uint8_t>(source_lane & static_cast<unsigned>(warpSize - 1));
  lane.site = site;
  if (mask == lane.bit && complete_alone(lane)) return nullptr;
  lane.wave->masked |= lane.bit;
  lane.wave->try_complete(lane);
  return suspend(lane);
}

std::uint64_t end_operation(Resumption resumption) {
  const Lane& lane = *running.lane;
  if (resumption != nullptr) finish_switch(resumption, lane.fiber);
  running.preempt_count = lane.preempt_count;
  return lane.value;
}

std::uint64_t set_converged_scope(std::uint64_t mask) {
  const PreemptGuard guard;
  return std::exchange(this_lane().converged, mask);
}

void sync_block() { wait_for_block(false, 0, {}); }

std::uint64_t broadcast_block(std::uint64_t value) {
  return wait_for_block(false, value, {}).first_value;
}

unsigned count_block(bool predicate, Site site) { return wait_for_block(predicate, 0, site).count; }

static void come_to_named(unsigned id, unsigned threads, bool waits, Site site) {
  const PreemptGuard guard;
  Lane& lane = this_lane();
  Block& block = *lane.wave->block;
  if (id >= block.at_named.size()) {
    fail_lane("names barrier {} at {}:{}. Use 0 to {}.", id, site.file, site.line,
              block.at_named.size() - 1);
  }
  if (waits) {
    lane.wait = Wait::named;
    lane.source = static_cast<std::uint8_t>(id);
    lane.site = site;
    lane.wave->at_named |= lane.bit;
  }
  tell_checker([&](CheckerHooks& checker) { checker.come_to_named_barrier(id, waits); });
  if (++block.at_named[id] >= threads) {
    block.at_named[id] = 0;
    tell_checker([&](CheckerHooks& checker) {
      checker.open_barrier(CheckerHooks::BarrierScope::named, block.index, id);
    });
    for (Wave& wave : block.waves) {
      LaneMask group = 0;
      for_each_lane(wave.at_named, [&](int other) {
        if (wave.lanes[other].source == id) group |= wave.lanes[other].bit;
      });
      wave.at_named &= ~group;
      wave.wake(group);
    }
  }
  if (waits) block_lane(lane);
}

void sync_named(unsigned id, unsigned threads, Site site) {
  come_to_named(id, threads, /*waits=*/true, site);
}

void arrive_named(unsigned id, unsigned threads, Site site) {
  come_to_named(id, threads, /*waits=*/false, site);
}

void sync_grid(Site site) {
  const PreemptGuard guard;
  Lane& lane = this_lane();
  if (!running.kernel->launch.cooperative) {
    fail_lane("waits for the grid at {}:{}. Launch the kernel with hipLaunchCooperativeKernel.",
              site.file, site.line);
  }
  lane.wait = Wait::grid;
  lane.site = site;
  lane.wave->at_grid |= lane.bit;
  ++lane.wave->block->at_grid;
  block_lane(lane);
}

}  // namespace belfry::hal::executor
