#include "sim/model/withheld.hpp"

#include <algorithm>
#include <chrono>

#include "sim/model/port.hpp"

namespace belfry::sim {
namespace {

/// A kernel that waits for a flag flushes only once it has seen it, so every write must land.
constexpr std::chrono::microseconds hold_for{200};
/// Each write is compared with all that are held.
constexpr std::size_t most_held = 256;

}  // namespace

void Withheld::write(std::byte* to, std::span<const std::byte> bytes) {
  const Duration now = hal::scheduler().now();
  {
    const std::scoped_lock lock(mutex_);
    if (random_.below(2) == 0) {
      land_through({to, bytes.size()});
      move_on_host(to, bytes.data(), bytes.size());
      return;
    }
    if (writes_.size() == most_held) land_oldest();
    writes_.push_back({to, {bytes.begin(), bytes.end()}, now + hold_for});
    ++count_;
  }
  hal::scheduler().notify(*work_);
}

void Withheld::will_read(std::span<const std::byte> bytes) {
  const std::scoped_lock lock(mutex_);
  land_through(bytes);
}

void Withheld::land_all() {
  const std::scoped_lock lock(mutex_);
  while (!writes_.empty()) land_oldest();
}

Withheld::Duration Withheld::land_due() {
  const Duration now = hal::scheduler().now();
  const std::scoped_lock lock(mutex_);
  while (!writes_.empty() && writes_.front().due <= now) land_oldest();
  return writes_.empty() ? hal::Scheduler::forever : writes_.front().due - now;
}

void Withheld::drop(std::span<const std::byte> bytes) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(writes_, [&](const Write& write) { return write.overlaps(bytes); });
}

std::uint64_t Withheld::count() {
  const std::scoped_lock lock(mutex_);
  return count_;
}

void Withheld::land_through(std::span<const std::byte> bytes) {
  const auto newest = std::find_if(writes_.rbegin(), writes_.rend(),
                                   [&](const Write& write) { return write.overlaps(bytes); });
  for (auto left = writes_.rend() - newest; left > 0; --left) land_oldest();
}

void Withheld::land_oldest() {
  const Write& oldest = writes_.front();
  move_on_host(oldest.to, oldest.bytes.data(), oldest.bytes.size());
  writes_.pop_front();
}

}  // namespace belfry::sim
