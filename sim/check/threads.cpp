#include "sim/check/threads.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace belfry::sim::check {
namespace {

using hal::Callers;
using Kind = Event::Kind;
using BarrierScope = hal::CheckerHooks::BarrierScope;

Clock known_to_all(const Block& block) {
  Clock known = block.clock;
  known.join(block.left);
  std::vector<const Clock*> clocks;
  clocks.reserve(block.lanes.size());
  for (const auto& [number, lane] : block.lanes) clocks.push_back(&lane->clock);
  known.join_all(clocks);
  return known;
}

}  // namespace

void Threads::take(const Event& event, SiteId site) {
  if (event.kind == Kind::thread) {
    start(event);
    return;
  }
  Thread& thread = of(event);
  switch (event.kind) {
    case Kind::thread_end:
      if (thread.block != nullptr) {
        thread.block->left.join(thread.clock);
        thread.block->lanes.erase(thread.who.thread);
      }
      threads_.erase(key(event.pe, event.thread));
      break;
    case Kind::kernel:
      thread.kernel = {event.a, event.b, static_cast<std::uint32_t>(event.c), event.flags, {}};
      thread.release().add_to(thread.kernel->start);
      break;
    case Kind::kernel_end:
      // Its own time comes first, so that nothing of the kernel's lanes is kept.
      thread.clock.learn({thread.now.id, ++thread.now.time});
      ++thread.now.time;
      for (const auto& [index, block] : thread.kernel->blocks) thread.acquire(known_to_all(block));
      thread.kernel.reset();
      break;
    case Kind::barrier: open_barrier(thread, event); break;
    case Kind::arrive:
      thread.block->arrivals[thread.who.thread] = {
          {thread.who, site}, static_cast<Callers>(event.flags), event.a};
      break;
    case Kind::release: release(thread, event, site); break;
    case Kind::acquire: acquire(thread, event); break;
    default: thread.fenced = thread.release();
  }
}

Block& Threads::block_of(Kernel& kernel, std::uint64_t index) {
  return kernel.blocks.try_emplace(static_cast<std::uint32_t>(index), Block{kernel.start, {}})
      .first->second;
}

void Threads::start(const Event& event) {
  Thread& thread = threads_[key(event.pe, event.thread)];
  if (event.a == 0) {
    thread = {.who = {event.pe, ++host_threads_[event.pe]}, .now = {{new_counter()}, 1}};
    return;
  }
  Thread& stream = threads_.at(key(event.pe, event.a));
  Block& block = block_of(stream.kernel.value(), event.b);
  const auto index = static_cast<std::uint32_t>(event.b);
  const auto number = static_cast<std::uint32_t>(event.c);
  thread = {
      .who = {event.pe, number, index, stream.who.queued_at},
      .now = {{stream.now.id.owner, static_cast<std::uint32_t>(stream.now.time), index, number + 1},
              block.barriers << 32 | 1},
      .clock = block.clock,
      .block = &block,
      .stream = &stream};
  block.lanes[number] = &thread;
}

void Threads::release(Thread& thread, const Event& event, SiteId site) {
  // An acquire of a turn that has been dropped gets a later one, and so more order than it should.
  constexpr std::size_t most_turns = 1024;
  std::deque<Turn>& turns = objects_[{event.pe, event.a}];
  // A new stream may have an old one's address.
  if (event.b == 1) turns.clear();
  if (turns.empty() || event.b != 0)
    turns.push_back({event.b, turns.empty() ? Clock{} : turns.back().clock, site});
  thread.release().add_to(turns.back().clock);
  if (turns.size() > most_turns) turns.pop_front();
}

void Threads::acquire(Thread& thread, const Event& event) {
  const auto found = objects_.find({event.pe, event.a});
  if (found == objects_.end()) return;
  const auto turn = std::ranges::lower_bound(found->second, event.b, {}, &Turn::number);
  if (turn == found->second.end()) return;
  thread.acquire(turn->clock);
  // Only a stream acquires a turn that somebody has queued.
  if (turn->site != 0) thread.who.queued_at = turn->site;
}

void Threads::pass_barrier(const Thread& stream, std::uint32_t index, Block& block, Clock known) {
  known.learn({{stream.now.id.owner, static_cast<std::uint32_t>(stream.now.time), index, 0},
               ++block.barriers});
  known.compact();
  block.clock = known;
  block.left = {};
  // After a fence and then a barrier, any one thread may set the flag for all.
  const bool fenced = std::ranges::any_of(block.lanes, [&](const auto& entry) {
    return entry.second->fenced && (entry.second->fenced->epoch.time >> 32) + 1 == block.barriers &&
           entry.second->fenced->epoch.time != 0;
  });
  for (const auto& [number, lane] : block.lanes) {
    if (fenced) lane->fenced = Release{known};
    lane->clock = known;
    lane->now.time = block.barriers << 32 | 1;
    ++lane->news;
  }
}

void Threads::open_barrier(Thread& stream, const Event& event) {
  Kernel& kernel = stream.kernel.value();
  if (static_cast<BarrierScope>(event.flags) == BarrierScope::grid) {
    Clock known;
    for (auto& [index, block] : kernel.blocks) {
      pass_barrier(stream, index, block, known_to_all(block));
      known.join(block.clock);
    }
    kernel.start = known;
    for (auto& [index, block] : kernel.blocks) pass_barrier(stream, index, block, known);
    return;
  }
  Block& block = block_of(kernel, event.a);
  if (static_cast<BarrierScope>(event.flags) == BarrierScope::block) {
    check_group(block, Callers::work_group, 0, kernel.threads_in_block);
    pass_barrier(stream, static_cast<std::uint32_t>(event.a), block, known_to_all(block));
    return;
  }

  const auto first = static_cast<std::uint32_t>(event.b);
  const std::uint32_t end = std::min(first + kernel.wave_size, kernel.threads_in_block);
  Clock known;
  std::vector<Epoch> epochs;
  std::vector<Thread*> lanes;
  bool in_call = false;
  for (std::uint32_t number = first; number < end; ++number) {
    const auto found = block.lanes.find(number);
    if ((event.c >> (number - first) & 1) == 0 || found == block.lanes.end()) continue;
    const Release release = found->second->release();
    known.join(release.clock);
    epochs.push_back(release.epoch);
    lanes.push_back(found->second);
    in_call = in_call || block.arrivals.contains(number);
  }
  if (in_call) check_group(block, Callers::wave, first, end);
  known.learn(epochs);
  for (Thread* lane : lanes) {
    lane->clock = known;
    ++lane->news;
  }
}

void Threads::check_group(Block& block, Callers callers, std::uint32_t first, std::uint32_t end) {
  std::vector<Block::Arrival> present;
  std::optional<std::uint32_t> missing;
  for (std::uint32_t number = first; number < end && (!block.arrivals.empty() || !present.empty());
       ++number) {
    const auto found = block.arrivals.find(number);
    if (found != block.arrivals.end() && found->second.callers == callers) {
      present.push_back(block.arrivals.extract(found).mapped());
    } else if (!missing) {
      missing = number;
    }
  }
  if (present.empty()) return;
  const Block::Arrival& one = present.front();
  const char* group = callers == Callers::wave ? "wave" : "work-group";
  const auto other =
      std::ranges::find_if(present, [&](const auto& each) { return each.digest != one.digest; });
  if (missing && findings_->is_new(one.origin.site)) {
    findings_->add(
        {.kind = Finding::Class::group_misuse,
         .summary = fmt::format("only {} of the {} threads of a {} make its call", present.size(),
                                end - first, group),
         .parts = {findings_->part(
             one.origin, fmt::format("makes the call, but thread {} is the first of {} that do not",
                                     *missing, end - first - present.size()))},
         .remedy = fmt::format(
             "let every thread of the {} make the call, or use the form for one thread", group)});
  } else if (!missing && other != present.end() &&
             findings_->is_new(one.origin.site, other->origin.site)) {
    findings_->add(
        {.kind = Finding::Class::group_misuse,
         .summary = fmt::format("the threads of a {} disagree about its call", group),
         .parts = {findings_->part(one.origin, "makes the call"),
                   findings_->part(other->origin, "makes another, or gives other arguments")},
         .remedy = fmt::format(
             "give every thread of the {} the same arguments; a wave has warpSize lanes", group)});
  }
}

void Threads::report_incomplete_groups() {
  for (auto& [id, thread] : threads_) {
    if (!thread.kernel) continue;
    const std::uint32_t size = thread.kernel->threads_in_block;
    const std::uint32_t wave = thread.kernel->wave_size;
    for (auto& [index, block] : thread.kernel->blocks) {
      check_group(block, Callers::work_group, 0, size);
      for (std::uint32_t first = 0; first < size; first += wave) {
        check_group(block, Callers::wave, first, std::min(first + wave, size));
      }
    }
  }
}

std::string Threads::explain_residency(const Thread& lane) {
  if (lane.stream == nullptr || !lane.stream->kernel) return "";
  const Kernel& kernel = *lane.stream->kernel;
  if (kernel.resident_blocks >= kernel.blocks_in_grid) return "";
  return fmt::format(
      "only {} of the kernel's {} blocks can be resident, and a later one cannot start until one "
      "ends",
      kernel.resident_blocks, kernel.blocks_in_grid);
}

}  // namespace belfry::sim::check
