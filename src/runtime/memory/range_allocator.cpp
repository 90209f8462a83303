#include "src/runtime/memory/range_allocator.hpp"

#include <iterator>

#include "hal/base/mapping.hpp"

namespace belfry {

RangeAllocator::RangeAllocator(std::size_t capacity) { add_gap(0, capacity / granule * granule); }

std::optional<std::size_t> RangeAllocator::allocate(std::size_t bytes, std::size_t alignment) {
  if (bytes > largest_gap()) return std::nullopt;
  bytes = hal::round_up(bytes, granule);
  for (auto fit = gaps_by_size_.lower_bound({bytes, 0}); fit != gaps_by_size_.end(); ++fit) {
    const auto [length, start] = *fit;
    const std::size_t padding = -start & (alignment - 1);
    if (padding > length - bytes) continue;
    remove_gap(gaps_.find(start));
    add_gap(start, padding);
    add_gap(start + padding + bytes, length - padding - bytes);
    used_.emplace(start + padding, bytes);
    return start + padding;
  }
  return std::nullopt;
}

bool RangeAllocator::release(std::size_t offset) {
  const auto range = used_.extract(offset);
  if (!range) return false;
  add_gap(offset, range.mapped());
  join_gaps_at(offset + range.mapped());
  join_gaps_at(offset);
  return true;
}

bool RangeAllocator::resize(std::size_t offset, std::size_t bytes) {
  std::size_t& length = used_.at(offset);
  const auto next = borders_.contains(offset + length) ? gaps_.end() : gaps_.find(offset + length);
  const std::size_t room = length + (next == gaps_.end() ? 0 : next->second);
  if (bytes > room) return false;
  if (next != gaps_.end()) remove_gap(next);
  length = hal::round_up(bytes, granule);
  add_gap(offset + length, room - length);
  return true;
}

void RangeAllocator::add_border(std::size_t offset) {
  borders_.insert(offset);
  const auto next = gaps_.lower_bound(offset);
  if (next == gaps_.begin()) return;
  const auto [start, length] = *std::prev(next);
  if (start + length <= offset) return;
  remove_gap(std::prev(next));
  add_gap(start, offset - start);
  add_gap(offset, start + length - offset);
}

bool RangeAllocator::remove_borders() {
  const std::set<std::size_t> removed = std::exchange(borders_, {});
  for (const std::size_t offset : removed) join_gaps_at(offset);
  return !removed.empty();
}

void RangeAllocator::join_gaps_at(std::size_t offset) {
  const auto next = gaps_.find(offset);
  if (next == gaps_.end() || next == gaps_.begin() || borders_.contains(offset)) return;
  const auto [start, length] = *std::prev(next);
  if (start + length != offset) return;
  const std::size_t joined = length + next->second;
  remove_gap(std::prev(next));
  remove_gap(next);
  add_gap(start, joined);
}

std::optional<std::size_t> RangeAllocator::size_of(std::size_t offset) const {
  const auto range = used_.find(offset);
  return range == used_.end() ? std::nullopt : std::optional(range->second);
}

std::size_t RangeAllocator::largest_gap() const {
  return gaps_by_size_.empty() ? 0 : gaps_by_size_.rbegin()->first;
}

void RangeAllocator::add_gap(std::size_t offset, std::size_t bytes) {
  if (bytes == 0) return;
  gaps_.emplace(offset, bytes);
  gaps_by_size_.emplace(bytes, offset);
}

void RangeAllocator::remove_gap(Ranges::iterator gap) {
  gaps_by_size_.erase({gap->second, gap->first});
  gaps_.erase(gap);
}

}  // namespace belfry
