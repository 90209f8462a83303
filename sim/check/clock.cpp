#include "sim/check/clock.hpp"

#include <algorithm>
#include <bit>

namespace belfry::sim::check {

struct Clock::Bulk {
  std::vector<Epoch> epochs;
  std::uint64_t serial;
};

namespace {

using BulkPointer = std::shared_ptr<const Clock::Bulk>;
using Epochs = std::span<const Epoch>;

constexpr std::size_t fewest_recent = 16;

Epochs epochs_of(const BulkPointer& bulk) { return bulk ? Epochs(bulk->epochs) : Epochs(); }

/// Each change copies the recent entries, and moving them copies the bulk. This evens the two out.
std::size_t most_recent(const BulkPointer& bulk) {
  return std::max(fewest_recent, std::size_t{1} << (std::bit_width(epochs_of(bulk).size()) / 2));
}

/// Drops the entries before `id`, and gives its time.
std::uint64_t advance_to(Epochs& epochs, const ClockId& id) {
  epochs = {std::ranges::lower_bound(epochs, id, {}, &Epoch::id), epochs.end()};
  return !epochs.empty() && epochs.front().id == id ? epochs.front().time : 0;
}

bool any_covers(Epochs epochs, const Epoch& epoch) {
  const ClockId& id = epoch.id;
  if (!id.in_kernel()) return advance_to(epochs, id) >= epoch.time;
  if (advance_to(epochs, {id.owner}) > id.kernel) return true;
  if (epochs.empty() || epochs.front().id.owner != id.owner) return false;
  const std::uint64_t barriers = advance_to(epochs, id.of_block());
  if (id.wave == 0) return barriers >= epoch.time;
  return barriers > epoch.block_barriers() || advance_to(epochs, id.of_wave()) >= epoch.time ||
         advance_to(epochs, id) >= epoch.time;
}

/// If the last entries are all the lanes of a wave, lets the wave's stand for them as far as it
/// can.
void fold_last_wave(std::vector<Epoch>& epochs) {
  const ClockId id = epochs.back().id.of_wave();
  if (epochs.size() < id.lanes || epochs[epochs.size() - id.lanes].id != id.of_lane(0)) return;
  auto first = epochs.end() - id.lanes;
  const Epoch wave{id, std::ranges::min_element(first, epochs.end(), {}, &Epoch::time)->time};
  if (first != epochs.begin() && std::prev(first)->id == id) --first;
  const auto at = first - epochs.begin();
  epochs.erase(
      std::remove_if(first, epochs.end(), [&](const Epoch& one) { return one.time <= wave.time; }),
      epochs.end());
  epochs.insert(epochs.begin() + at, wave);
}

/// Leaves out the entries that others stand for. Gives whether `theirs` added anything.
bool merge(Epochs own, Epochs theirs, std::vector<Epoch>& merged) {
  merged.clear();
  Epoch stream;
  Epoch block;
  Epoch wave;
  bool changed = false;
  for (auto mine = own.begin(), other = theirs.begin();
       mine != own.end() || other != theirs.end();) {
    const auto order = mine == own.end()       ? std::strong_ordering::greater
                       : other == theirs.end() ? std::strong_ordering::less
                                               : mine->id <=> other->id;
    const bool news = order > 0 || (order == 0 && other->time > mine->time);
    const Epoch& next = news ? *other : *mine;
    if (order <= 0) ++mine;
    if (order >= 0) ++other;

    const ClockId& id = next.id;
    const bool kernel_is_over =
        id.in_kernel() && stream.id.owner == id.owner && stream.time > id.kernel;
    const bool barrier_is_past =
        id.wave != 0 && ((block.id == id.of_block() && block.time > next.block_barriers()) ||
                         (wave.id == id.of_wave() && wave.time >= next.time));
    if (kernel_is_over || barrier_is_past) continue;
    if (id.lane == 0) (!id.in_kernel() ? stream : id.wave == 0 ? block : wave) = next;
    merged.push_back(next);
    changed = changed || news;
    if (id.lane != 0 && id.lane == id.lanes) fold_last_wave(merged);
  }
  return changed;
}

/// Gives `bulk` itself if the epochs add nothing.
BulkPointer merge(const BulkPointer& bulk, Epochs epochs) {
  thread_local std::vector<Epoch> merged;
  thread_local std::uint64_t serials = 0;
  if (epochs.empty() || !merge(epochs_of(bulk), epochs, merged)) return bulk;
  return std::make_shared<const Clock::Bulk>(Clock::Bulk{merged, ++serials});
}

/// The lanes of a block join the same two bulks one after another, and can share the result.
BulkPointer merge_bulks(const BulkPointer& one, const BulkPointer& other) {
  if (!one || !other || one == other) return one ? one : other;
  struct Memo {
    std::uint64_t one = 0;
    std::uint64_t other = 0;
    std::weak_ptr<const Clock::Bulk> result;
  };
  thread_local std::vector<Memo> memos(4096);
  Memo& memo =
      memos[((one->serial * 1021 + other->serial) * 0x9e3779b97f4a7c15 >> 32) % memos.size()];
  if (memo.one == one->serial && memo.other == other->serial) {
    if (BulkPointer result = memo.result.lock()) return result;
  }
  BulkPointer result = merge(one, other->epochs);
  if (result != one && result->epochs == other->epochs) result = other;
  memo = {one->serial, other->serial, result};
  return result;
}

}  // namespace

std::span<const Epoch> Clock::recent() const {
  return entries_ ? Epochs(entries_->recent) : Epochs();
}

const BulkPointer& Clock::bulk() const {
  static const BulkPointer none;
  return entries_ ? entries_->bulk : none;
}

std::uint64_t Clock::count(std::uint32_t counter) const {
  Epochs few = recent();
  Epochs most = epochs_of(bulk());
  return std::max(advance_to(few, {counter}), advance_to(most, {counter}));
}

bool Clock::covers(const Epoch& epoch) const {
  return any_covers(recent(), epoch) || any_covers(epochs_of(bulk()), epoch);
}

bool Clock::join(const Clock& other, std::span<const Epoch> extra) {
  if (extra.empty() && (empty() || other.empty() || *this == other)) {
    const bool changed = empty() && !other.empty();
    if (changed) *this = other;
    return changed;
  }
  thread_local std::vector<Epoch> theirs;
  thread_local std::vector<Epoch> few;
  BulkPointer most = merge_bulks(bulk(), other.bulk());
  const auto is_in_bulk = [&](const Epoch& epoch) { return any_covers(epochs_of(most), epoch); };
  thread_local std::vector<Epoch> news;
  news.clear();
  std::ranges::remove_copy_if(extra, std::back_inserter(news), is_in_bulk);
  merge(other.recent(), news, theirs);
  if (most != other.bulk()) std::erase_if(theirs, is_in_bulk);
  if (!merge(recent(), theirs, few) && most == bulk()) return false;
  if (few.size() > most_recent(most) && most != bulk()) std::erase_if(few, is_in_bulk);
  if (few.size() > most_recent(most)) {
    most = merge(most, few);
    few.clear();
  }
  entries_ = new Entries(std::move(most), few);
  return true;
}

void Clock::join_all(std::span<const Clock* const> others, std::vector<Epoch> epochs) {
  BulkPointer most = bulk();
  std::vector<const Bulk*> joined{most.get()};
  epochs.insert(epochs.end(), recent().begin(), recent().end());
  const Clock* previous = this;
  for (const Clock* other : others) {
    if (*other == *std::exchange(previous, other)) continue;
    epochs.insert(epochs.end(), other->recent().begin(), other->recent().end());
    if (std::ranges::find(joined, other->bulk().get()) != joined.end()) continue;
    joined.push_back(other->bulk().get());
    most = merge_bulks(most, other->bulk());
  }
  // The latest time of each comes first, and so is the one that is kept.
  std::ranges::sort(epochs, [](const Epoch& a, const Epoch& b) {
    return a.id != b.id ? a.id < b.id : a.time > b.time;
  });
  epochs.erase(std::ranges::unique(epochs, {}, &Epoch::id).begin(), epochs.end());
  if (most_recent(most) > 2 * fewest_recent && epochs.size() <= most_recent(most)) {
    std::vector<Epoch> few;
    merge({}, epochs, few);
    entries_ = new Entries(std::move(most), few);
    return;
  }
  most = merge(most, epochs);
  if (most != bulk() || !recent().empty()) entries_ = new Entries(std::move(most), {});
}

}  // namespace belfry::sim::check
