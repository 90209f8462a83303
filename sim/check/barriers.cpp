// The order that the barriers of a kernel give. Lanes that meet also pool their fences.
#include <algorithm>
#include <bit>

#include "sim/check/threads.hpp"

namespace belfry::sim::check {
namespace {

using BarrierScope = hal::CheckerHooks::BarrierScope;

std::uint64_t medium_of_named(const Block& block, std::uint64_t number) {
  return medium_of({block.id.owner, block.id.kernel, block.id.block, number, 0});
}

}  // namespace

Block& Threads::block_of(Thread& stream, std::uint64_t index) {
  const ClockId id{stream.now.id.owner, static_cast<std::uint32_t>(stream.now.time),
                   static_cast<std::uint32_t>(index)};
  const Clock& start = stream.kernel->start;
  const auto [entry, is_new] = stream.kernel->blocks.try_emplace(id.block);
  Block& block = entry->second;
  if (is_new) {
    block = {id, start};
    // The start of a kernel is a fence at system scope.
    for (const Scope scope : ByScope<Clock>::scopes) block.fences.released[scope] = {start};
  }
  return block;
}

void Threads::open_barrier(Thread& stream, const Event& event) {
  Kernel& kernel = *stream.kernel;
  switch (static_cast<BarrierScope>(event.flags)) {
    case BarrierScope::grid: pass_grid_barrier(kernel); break;
    case BarrierScope::block: {
      Block& block = block_of(stream, event.a);
      check_group(block, hal::Callers::work_group, 0, kernel.threads_in_block);
      pass_block_barrier(block);
      break;
    }
    case BarrierScope::named: pass_named_barrier(block_of(stream, event.a), event.b); break;
    case BarrierScope::wave:
      pass_wave_barrier(kernel, block_of(stream, event.a), static_cast<std::uint32_t>(event.b),
                        event.c);
  }
}

void Threads::pass_block_barrier(Block& block) {
  std::vector<const Clock*> clocks{&block.left};
  std::vector<const Fences*> fences{&block.fences_left};
  for (const Fences& left : block.releases_left) fences.push_back(&left);
  for (const Thread* lane : block.lanes) {
    if (lane == nullptr) continue;
    clocks.push_back(&lane->clock);
    fences.push_back(&lane->fences);
  }
  block.clock.join_all(clocks, {{block.id, ++block.barriers}});
  const Fences pooled = Fences::pool(fences, Scope::work_group, block.clock);
  for (const Scope scope : ByScope<Clock>::scopes) {
    if (!pooled.released[scope].empty()) block.fences.released[scope] = pooled.released[scope];
    block.fences.unacquired[scope].join(pooled.unacquired[scope]);
  }
  block.left = {};
  block.fences_left = {};
  block.releases_left.clear();
  for (Thread* lane : block.lanes) {
    if (lane == nullptr) continue;
    lane->clock = block.clock;
    lane->fences = {};
    lane->now.time = block.barriers << 32 | 1;
    ++lane->news;
  }
}

void Threads::pass_grid_barrier(Kernel& kernel) {
  std::vector<const Clock*> clocks;
  Clock from_outside;
  Clock released;
  for (auto& [index, block] : kernel.blocks) {
    pass_block_barrier(block);
    // It is a fence at device scope.
    clocks.insert(clocks.end(), {&block.clock, &block.fences.unacquired[Scope::device]});
    from_outside.join(block.fences.unacquired[Scope::system]);
    block.fences.released[Scope::system].add_to(released);
  }
  kernel.start.join_all(clocks);
  for (auto& [index, block] : kernel.blocks) {
    block.clock = kernel.start;
    block.fences.unacquired[Scope::system] = from_outside;
    block.fences.released[Scope::system] = {released};
    block.fences.released[Scope::device] = {kernel.start};
    pass_block_barrier(block);
  }
}

void Threads::pass_wave_barrier(const Kernel& kernel, Block& block, std::uint32_t first,
                                std::uint64_t mask) {
  const std::uint32_t end = std::min(first + kernel.wave_size, kernel.threads_in_block);
  std::vector<Thread*> lanes;
  lanes.reserve(kernel.wave_size);
  bool idle = true;
  std::uint64_t time = 0;
  for (std::uint64_t rest = mask; rest != 0; rest &= rest - 1) {
    Thread* lane = block.lanes.at(first + std::countr_zero(rest));
    if (lane == nullptr) continue;
    lanes.push_back(lane);
    idle = idle && lane->idle_with == mask;
    time = std::max(time, lane->now.time);
  }
  if (idle) return;
  if (!block.arrivals.empty() && std::ranges::any_of(lanes, [&](const Thread* lane) {
        return block.arrivals.contains(lane->who.thread);
      }))
    check_group(block, hal::Callers::wave, first, end);

  const Epoch meeting{lanes.front()->now.id.of_wave(), time};
  history_.add({.kind = Step::Kind::wave_barrier, .epoch = meeting, .medium = mask});
  Clock known;
  std::vector<const Fences*> fences;
  fences.reserve(lanes.size());
  const Clock* previous = &known;
  for (const Thread* lane : lanes) {
    if (lane->clock != *std::exchange(previous, &lane->clock)) known.join(lane->clock);
    fences.push_back(&lane->fences);
  }
  if (std::cmp_equal(std::popcount(mask), end - first)) {
    known.learn(meeting);
  } else {
    std::vector<Epoch> epochs;
    epochs.reserve(lanes.size());
    for (const Thread* lane : lanes) epochs.push_back({lane->now.id, time});
    known.learn(epochs);
  }
  const Fences pooled = Fences::pool(fences, Scope::wave, known);
  for (Thread* lane : lanes) {
    lane->clock = known;
    lane->fences = pooled;
    lane->now.time = time + 1;
    lane->idle_with = mask;
    ++lane->news;
  }
}

void Threads::come_to_named_barrier(Thread& lane, const Event& event) {
  Block::Named& named = lane.block->named[event.a];
  history_.add({.kind = Step::Kind::send,
                .means = Step::Means::named_barrier,
                .epoch = lane.now,
                .medium = medium_of_named(*lane.block, event.a)});
  named.releases.push_back(lane.release());
  named.fences.push_back(lane.fences);
  if (event.flags != 0) named.waiting.push_back(&lane);
}

void Threads::pass_named_barrier(Block& block, std::uint64_t number) {
  const Block::Named named = std::exchange(block.named[number], {});
  std::vector<const Clock*> clocks;
  std::vector<const Fences*> fences;
  std::vector<Epoch> epochs;
  for (std::size_t i = 0; i < named.releases.size(); ++i) {
    clocks.push_back(&named.releases[i].clock);
    epochs.push_back(named.releases[i].epoch);
    fences.push_back(&named.fences[i]);
  }
  Clock known;
  known.join_all(clocks, std::move(epochs));
  const Fences pooled = Fences::pool(fences, Scope::work_group, known);
  for (Thread* lane : named.waiting) {
    history_.add({.kind = Step::Kind::receive,
                  .means = Step::Means::named_barrier,
                  .epoch = lane->now,
                  .medium = medium_of_named(block, number)});
    lane->clock = known;
    lane->fences = pooled;
    ++lane->news;
  }
}

}  // namespace belfry::sim::check
