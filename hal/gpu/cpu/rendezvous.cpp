// The calls in which a lane waits for others: wave operations and barriers.

#include <utility>

#include <belfry/hal/base/checker_hooks.hpp>

#include "hal/gpu/cpu/running.hpp"

namespace belfry::hal::executor {
namespace {

/// The first half of block_lane(). The shield stays up until end_operation().
[[gnu::always_inline]] inline Resumption suspend(Lane& lane) {
  lane.preempt_count = running.preempt_count - 1;
  Lane* next = choose_successor(lane);
  if (next == &lane) {
    running.time_slice = full_time_slice;
    return nullptr;
  }
  check_stack(*lane.fiber);
  return start_switch(*lane.fiber, prepare(next));
}

[[gnu::always_inline]] inline Resumption converge(Wait wait, WaveOperation operation,
                                                  std::uint64_t value, unsigned source, Site site) {
  ++running.preempt_count;
  Lane& lane = this_lane();
  lane.wait = wait;
  lane.operation = operation;
  lane.value = value;
  lane.source = static_cast<std::uint8_t>(source & static_cast<unsigned>(warpSize - 1));
  lane.site = site;
  lane.stack_used = running.stack_limit + lane.fiber->size - stack_pointer();
  lane.wave->converging |= lane.bit;
  return suspend(lane);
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

Resumption begin_active_mask(Site site) {
  return converge(Wait::active_mask, WaveOperation::sync, 0, 0, site);
}

Resumption begin_with_converged(WaveOperation operation, std::uint64_t value, unsigned source_lane,
                                Site site) {
  return converge(Wait::converged, operation, value, source_lane, site);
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

void sync_named(unsigned id, unsigned threads, Site site) {
  const PreemptGuard guard;
  Lane& lane = this_lane();
  Block& block = *lane.wave->block;
  if (id >= block.at_named.size()) {
    fail_lane("names barrier {} at {}:{}. Use 0 to {}.", id, site.file, site.line,
              block.at_named.size() - 1);
  }
  lane.wait = Wait::named;
  lane.source = static_cast<std::uint8_t>(id);
  lane.site = site;
  lane.wave->at_named |= lane.bit;
  if (++block.at_named[id] >= threads) {
    block.at_named[id] = 0;
    tell_checker([&](CheckerHooks& checker) {
      checker.open_barrier(CheckerHooks::BarrierScope::block, block.index);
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
  block_lane(lane);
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
