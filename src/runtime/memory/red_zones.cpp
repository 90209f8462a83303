#include "src/runtime/memory/red_zones.hpp"

#include <algorithm>

#include <belfry/hal/base/address_sanitizer.hpp>
#include <belfry/hal/base/task.hpp>

namespace belfry {

bool RedZones::are_checked() {
  return hal::asan_poison != nullptr || hal::current_task().checker != nullptr;
}

// The next mapping at these addresses would inherit the poison.
RedZones::~RedZones() {
  for (std::byte* base : bases_) hal::asan_unpoison(base, known_);
}

void RedZones::watch(std::byte* base) {
  if (hal::asan_poison != nullptr) bases_.push_back(base);
}

void RedZones::allow(std::size_t offset, std::size_t bytes, std::size_t committed) {
  const std::size_t end = offset + bytes;
  if (known_ < offset) forbid(known_, offset - known_);
  if (const std::size_t rest = std::max(known_, end); rest < committed)
    forbid(rest, committed - rest);
  if (offset < known_) {
    for (std::byte* base : bases_)
      hal::asan_unpoison(base + offset, std::min(end, known_) - offset);
  }
  known_ = committed;
}

void RedZones::forbid(std::size_t offset, std::size_t bytes) {
  for (std::byte* base : bases_) hal::asan_poison(base + offset, bytes);
}

}  // namespace belfry
