// Belfry's inline code is instrumented with the program, and reads its own state just outside the
// calls that it announces. Those reads would be nine in ten of a kernel's events.
#pragma once

#include <cstdint>
#include <mutex>

#include <belfry/hal/base/task.hpp>

#include "hal/gpu/cpu/include/hip/detail/coordinates.h"
#include "sim/check/spin_lock.hpp"

namespace belfry::sim::check {

class LibraryReads {
 public:
  /// 0 bytes ends it. If too many are set, the reads of the rest are reported.
  void set(const void* base, std::uint64_t bytes) {
    const auto start = reinterpret_cast<std::uintptr_t>(base);
    const std::scoped_lock lock(setting_);
    for (Range& range : ranges_) {
      if (bytes != 0 ? range.bytes != 0 : range.start != start) continue;
      __atomic_store_n(&range.start, bytes != 0 ? start : 0, __ATOMIC_RELAXED);
      __atomic_store_n(&range.bytes, bytes, __ATOMIC_RELAXED);
      return;
    }
  }

  /// It calls nothing of the C++ library, whose copy in the program may be instrumented.
  [[nodiscard, gnu::always_inline]] bool covers(std::uintptr_t address) const {
    const auto within = [&]<class T>(const T& object) {
      return address - reinterpret_cast<std::uintptr_t>(&object) < sizeof(T);
    };
    namespace executor = hal::executor;
    if (within(hal::detail::lane_task) || within(executor::threadIdx) ||
        within(executor::blockIdx) || within(executor::blockDim) || within(executor::gridDim) ||
        within(executor::warpSize))
      return true;
    for (const Range& range : ranges_) {
      if (address - __atomic_load_n(&range.start, __ATOMIC_RELAXED) <
          __atomic_load_n(&range.bytes, __ATOMIC_RELAXED))
        return true;
    }
    return false;
  }

 private:
  struct Range {
    std::uintptr_t start = 0;
    std::uint64_t bytes = 0;
  };

  SpinLock setting_;
  /// Two for the reporter, and two for each side of its PE.
  Range ranges_[6];
};

}  // namespace belfry::sim::check
