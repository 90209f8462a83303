#include "sim/check/threads.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace belfry::sim::check {
namespace {

using Kind = Event::Kind;

}  // namespace

void Thread::see(const Release& release, Scope needed, hal::Ordering load) {
  if (load.scope < needed) return;
  if (load.acquires()) {
    acquire(release);
  } else {
    news += release.add_to(fences.unacquired[needed]) ? 1 : 0;
  }
}

const Release& Thread::released(Scope scope) const {
  const Release& own = fences.released[scope];
  return own.empty() && block != nullptr ? block->fences.released[scope] : own;
}

void Threads::take(const Event& event, SiteId site) {
  if (event.kind == Kind::thread) {
    start(event);
    return;
  }
  Thread& thread = of(event);
  switch (event.kind) {
    case Kind::thread_end:
      if (thread.block != nullptr) end_lane(thread);
      threads_.erase(key(event.pe, event.thread));
      break;
    case Kind::kernel:
      owners_[thread.now.id.owner].device = static_cast<std::uint32_t>(event.c >> 32);
      thread.kernel = std::make_unique<Kernel>(
          Kernel{event.a, event.b, static_cast<std::uint32_t>(event.c), event.flags});
      thread.release().add_to(thread.kernel->start);
      thread.kernel->start.join_all({});
      // It stands for all the kernel's lanes, so that none of them is kept.
      thread.kernel->end.join_all({}, {{thread.now.id, thread.now.time + 1}});
      break;
    case Kind::kernel_end:
      thread.acquire(thread.kernel->end);
      thread.now.time += 2;
      thread.kernel.reset();
      break;
    case Kind::barrier: open_barrier(thread, event); break;
    case Kind::named_arrival: come_to_named_barrier(thread, event); break;
    case Kind::arrive:
      thread.block->arrivals[thread.who.thread] = {
          {thread.who, site}, static_cast<hal::Callers>(event.flags), event.a};
      break;
    case Kind::release: release(thread, event, site); break;
    default: acquire(thread, event);
  }
}

void Threads::fence(Thread& thread, hal::Ordering ordering, SiteId site, bool repeats) {
  if (thread.block == nullptr) ordering.scope = Scope::system;
  if (!repeats)
    history_.add(
        {.kind = Step::Kind::fence, .ordering = ordering, .site = site, .epoch = thread.now});
  for (const Scope scope : ByScope<Clock>::scopes) {
    if (scope > ordering.scope || !ordering.acquires() || thread.block == nullptr) break;
    thread.acquire(std::exchange(thread.fences.unacquired[scope], {}));
    thread.acquire(thread.block->fences.unacquired[scope]);
  }
  const Release release = thread.release();
  if (!ordering.releases()) {
    thread.fences.flushed = Scope::thread;
    return;
  }
  for (const Scope scope : ByScope<Clock>::scopes) {
    if (scope <= ordering.scope) thread.fences.released[scope] = release;
  }
  thread.fences.flushed = ordering.scope;
}

void Threads::start(const Event& event) {
  Thread& thread = threads_[key(event.pe, event.thread)];
  if (event.a == 0) {
    const std::uint32_t number = ++host_threads_[event.pe];
    thread = {.who = {event.pe, number}, .now = {{owners_.add(event.pe, number)}, 1}};
    return;
  }
  Thread& stream = threads_.at(key(event.pe, event.a));
  Block& block = block_of(stream, event.b);
  const auto number = static_cast<std::uint32_t>(event.c);
  const auto in_wave = static_cast<int>(number % stream.kernel->wave_size);
  ClockId id = block.id.of_lane(in_wave);
  id.wave = static_cast<std::uint16_t>(number - in_wave + 1);
  id.lanes = static_cast<std::uint8_t>(
      std::min(stream.kernel->wave_size, stream.kernel->threads_in_block - (number - in_wave)));
  const Epoch now{id, block.barriers << 32 | 1};
  thread = {.who = owners_.who(now),
            .now = now,
            .clock = block.clock,
            .block = &block,
            .stream = &stream};
  block.lanes.resize(stream.kernel->threads_in_block);
  block.lanes.at(number) = &thread;
}

void Threads::end_lane(const Thread& lane) {
  Block& block = *lane.block;
  block.lanes[lane.who.thread] = nullptr;
  block.left.join(lane.clock);
  Fences& left = block.fences_left;
  left.flushed = std::min(left.flushed, lane.fences.flushed);
  for (const Scope scope : ByScope<Clock>::scopes) {
    left.unacquired[scope].join(lane.fences.unacquired[scope]);
  }
  if (!lane.fences.released[Scope::wave].empty())
    block.releases_left.push_back({.released = lane.fences.released});
  Kernel& kernel = *lane.stream->kernel;
  if (++block.ended != kernel.threads_in_block) return;
  kernel.end.join(block.left);
  // The end of a kernel is a fence at system scope.
  for (const Scope scope : ByScope<Clock>::scopes) {
    kernel.end.join(block.fences.unacquired[scope]);
    kernel.end.join(left.unacquired[scope]);
  }
  kernel.blocks.erase(block.id.block);
}

void Threads::release(Thread& thread, const Event& event, SiteId site) {
  // An acquire of a turn that has been dropped gets a later one, and so more order than it should.
  constexpr std::size_t most_turns = 1024;
  std::deque<Turn>& turns = objects_[{event.pe, event.a}];
  // A new stream may have an old one's address.
  if (event.b == 1) turns.clear();
  if (turns.empty() || event.b != 0)
    turns.push_back({event.b, turns.empty() ? Clock{} : turns.back().clock, site});
  history_.add({.kind = Step::Kind::send,
                .means = Step::Means::object,
                .site = site,
                .epoch = thread.now,
                .medium = medium_of({event.pe, event.a, event.b, 0})});
  thread.release().add_to(turns.back().clock);
  if (turns.size() > most_turns) turns.pop_front();
}

void Threads::acquire(Thread& thread, const Event& event) {
  const auto found = objects_.find({event.pe, event.a});
  if (found == objects_.end()) return;
  const auto turn = std::ranges::lower_bound(found->second, event.b, {}, &Turn::number);
  if (turn == found->second.end()) return;
  history_.add({.kind = Step::Kind::receive,
                .means = Step::Means::object,
                .epoch = thread.now,
                .medium = medium_of({event.pe, event.a, turn->number, 0})});
  thread.acquire(turn->clock);
  // Only a stream acquires a turn that somebody has queued.
  if (turn->site != 0 && std::exchange(thread.who.queued_at, turn->site) != turn->site)
    owners_[thread.now.id.owner].queued.emplace_back(thread.now.time, turn->site);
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
