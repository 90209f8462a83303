#include "src/heap/range_allocator.hpp"

#include <iterator>

#include "hal/memory.hpp"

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
  std::size_t end = offset + range.mapped();
  if (const auto next = gaps_.find(end); next != gaps_.end()) {
    end += next->second;
    remove_gap(next);
  }
  if (const auto next = gaps_.lower_bound(offset); next != gaps_.begin()) {
    if (const auto previous = std::prev(next); previous->first + previous->second == offset) {
      offset = previous->first;
      remove_gap(previous);
    }
  }
  add_gap(offset, end - offset);
  return true;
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
