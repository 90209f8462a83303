#include "sim/check/clock.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace belfry::sim::check {
namespace {

using Entries = Clock::Entries;

std::span<const Epoch> all_of(const Entries& entries) {
  return entries ? std::span(*entries) : std::span<const Epoch>();
}

std::uint64_t find(const Entries& entries, const ClockId& id) {
  const std::span all = all_of(entries);
  const auto found = std::ranges::lower_bound(all, id, {}, &Epoch::id);
  return found != all.end() && found->id == id ? found->time : 0;
}

/// Gives `entries` itself if the epochs add nothing.
Entries merge(const Entries& entries, std::span<const Epoch> epochs) {
  thread_local std::vector<Epoch> merged;
  merged.clear();
  const std::span own = all_of(entries);
  // A stream sorts just before its blocks, and a block just before its lanes.
  Epoch stream;
  Epoch block;
  bool changed = false;
  for (auto mine = own.begin(), theirs = epochs.begin();
       mine != own.end() || theirs != epochs.end();) {
    const auto order = mine == own.end()        ? std::strong_ordering::greater
                       : theirs == epochs.end() ? std::strong_ordering::less
                                                : mine->id <=> theirs->id;
    const bool news = order > 0 || (order == 0 && theirs->time > mine->time);
    const Epoch& next = news ? *theirs : *mine;
    if (order <= 0) ++mine;
    if (order >= 0) ++theirs;

    const ClockId& id = next.id;
    if (id.kernel == 0) stream = next;
    if (id.kernel != 0 && id.lane == 0) block = next;
    const bool kernel_is_over =
        id.kernel != 0 && stream.id.owner == id.owner && stream.time > id.kernel;
    const bool barrier_is_past = id.lane != 0 &&
                                 block.id == ClockId{id.owner, id.kernel, id.block, 0} &&
                                 block.time > next.time >> 32;
    if (kernel_is_over || barrier_is_past) continue;
    merged.push_back(next);
    changed = changed || news;
  }
  return changed ? std::make_shared<const std::vector<Epoch>>(merged) : entries;
}

/// The lanes of a block join the same two bulks one after another, and can share the result.
Entries merge_bulks(const Entries& one, const Entries& other) {
  if (!one || !other || one == other) return one ? one : other;
  struct Memo {
    std::weak_ptr<const std::vector<Epoch>> one, other, result;
  };
  thread_local std::array<Memo, 4096> memos;
  const auto number = [](const Entries& entries) {
    return reinterpret_cast<std::uintptr_t>(entries.get());
  };
  Memo& memo =
      memos.at(((number(one) * 31 + number(other)) * 0x9e3779b97f4a7c15 >> 32) % memos.size());
  Entries result = memo.result.lock();
  if (result && memo.one.lock() == one && memo.other.lock() == other) return result;
  result = merge(one, *other);
  if (result != one && *result == *other) result = other;
  memo = {one, other, result};
  return result;
}

}  // namespace

std::uint64_t Clock::at(const ClockId& id) const {
  return std::max(find(recent_, id), find(bulk_, id));
}

bool Clock::covers(const Epoch& epoch) const {
  const ClockId& id = epoch.id;
  if (id.kernel != 0 && count(id.owner) > id.kernel) return true;
  if (id.lane != 0 && at({id.owner, id.kernel, id.block, 0}) > epoch.time >> 32) return true;
  return at(id) >= epoch.time;
}

bool Clock::join(const Clock& other) {
  Entries bulk = merge_bulks(bulk_, other.bulk_);
  const bool changed = bulk != bulk_;
  bulk_ = std::move(bulk);
  return (other.recent_ && other.recent_ != recent_ && learn(*other.recent_)) || changed;
}

bool Clock::learn(const Epoch& epoch) { return !covers(epoch) && learn(std::span(&epoch, 1)); }

bool Clock::learn(std::span<const Epoch> epochs) {
  constexpr std::size_t most_recent = 16;
  Entries recent = merge(recent_, epochs);
  if (recent == recent_) return false;
  recent_.reset();
  if (recent->size() <= most_recent) {
    recent_ = std::move(recent);
    return true;
  }
  std::vector<Epoch> news = *recent;
  std::erase_if(news, [&](const Epoch& epoch) { return covers(epoch); });
  recent_ = std::make_shared<const std::vector<Epoch>>(std::move(news));
  if (recent_->size() > most_recent) compact();
  return true;
}

void Clock::join_all(std::span<const Clock* const> others) {
  std::vector<Epoch> epochs;
  std::vector<const Entries*> bulks;
  for (const Clock* other : others) {
    epochs.insert(epochs.end(), all_of(other->recent_).begin(), all_of(other->recent_).end());
    if (std::ranges::none_of(bulks, [&](const Entries* bulk) { return *bulk == other->bulk_; })) {
      bulks.push_back(&other->bulk_);
      bulk_ = merge_bulks(bulk_, other->bulk_);
    }
  }
  // The latest time of each comes first, and so is the one that is kept.
  std::ranges::sort(epochs, [](const Epoch& a, const Epoch& b) {
    return a.id != b.id ? a.id < b.id : a.time > b.time;
  });
  epochs.erase(std::ranges::unique(epochs, {}, &Epoch::id).begin(), epochs.end());
  bulk_ = merge(bulk_, epochs);
}

void Clock::compact() {
  bulk_ = merge(bulk_, all_of(recent_));
  recent_.reset();
}

bool Release::add_to(Clock& into) const {
  const bool joined = into.join(clock);
  return into.learn(epoch) || joined;
}

}  // namespace belfry::sim::check
