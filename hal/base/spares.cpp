#include "hal/base/spares.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <new>

#include "hal/base/mapping.hpp"
#include "hal/base/scheduler.hpp"

namespace belfry::hal {
namespace {

/// 0 if the system does not count them.
long page_faults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

/// Lists the pages near the start that are in memory, since the next job will want the same ones.
/// The others are dropped rather than skipped, because they may have been swapped out.
bool drop_all_but_resident(std::byte* area, std::size_t bytes, std::vector<std::size_t>& kept) {
  constexpr std::size_t most_pages = 640;
  std::array<unsigned char, most_pages> resident{};
  const std::size_t all = round_up(bytes, page_bytes()) / page_bytes();
  const std::size_t near = std::min(all, most_pages);
  if (mincore(area, near * page_bytes(), resident.data()) != 0) return false;
  const auto drop = [&](std::size_t first, std::size_t end) {
    return first == end ||
           madvise(area + first * page_bytes(), (end - first) * page_bytes(), MADV_DONTNEED) == 0;
  };
  kept.clear();
  std::size_t done = 0;
  while (const void* found = std::memchr(resident.data() + done, 1, near - done)) {
    const std::size_t page = static_cast<const unsigned char*>(found) - resident.data();
    if (!drop(done, page)) return false;
    kept.push_back(page);
    done = page + 1;
  }
  return drop(done, all);
}

}  // namespace

Spares::Spares() {
  // glibc's malloc would give a job's memory back too, as soon as 128 KiB of it is free. It raises
  // that limit to twice the size of the largest block that has been freed.
  constexpr std::size_t large_block = std::size_t{4} << 20;
  void* volatile block = std::malloc(large_block);
  std::free(block);
}

Spares::~Spares() {
  for (const auto& [kind, areas] : areas_) {
    for (std::byte* area : areas) munmap(area, kind.bytes);
  }
}

std::byte* Spares::take(const Kind& kind) {
  // What is spare depends on earlier jobs, so this must be no switch point.
  const OwnCalls own;
  const std::scoped_lock lock(mutex_);
  const auto found = areas_.find(kind);
  if (found == areas_.end() || found->second.empty()) return nullptr;
  std::byte* area = found->second.back();
  found->second.pop_back();
  if (kind.use != Use::zeroed || wipe(area, kind.bytes)) return area;
  touched_.erase(area);
  munmap(area, kind.bytes);
  return nullptr;
}

bool Spares::wipe(std::byte* area, std::size_t bytes) {
  if (!faults_) faults_ = page_faults();
  const auto [entry, is_new] = touched_.try_emplace(area);
  Touched& touched = entry->second;
  // Making a huge page would add pages with no fault.
  if (is_new) madvise(area, bytes, MADV_NOHUGEPAGE);
  if (*faults_ == 0 || touched.faults != *faults_) {
    if (!drop_all_but_resident(area, bytes, touched.pages)) return false;
    touched.faults = *faults_;
  }
  for (const std::size_t page : touched.pages) {
    std::memset(area + page * page_bytes(), 0, page_bytes());
  }
  return true;
}

void Spares::keep(const Kind& kind, std::byte* area) noexcept {
  const OwnCalls own;
  const std::scoped_lock lock(mutex_);
  faults_.reset();
  try {
    areas_[kind].push_back(area);
  } catch (const std::bad_alloc&) {
    touched_.erase(area);
    munmap(area, kind.bytes);
  }
}

}  // namespace belfry::hal
