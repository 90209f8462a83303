#pragma once

#include <atomic>
#include <cstdint>

#include "hal/base/scheduler.hpp"

namespace belfry::sim::check {

/// For what is nearly never contended, since under a seed one thread runs at a time. All zeroes is
/// an open one, and it works in memory that processes share.
class SpinLock {
 public:
  void lock() {
    for (std::uint32_t attempt = 0; held_.exchange(true, std::memory_order_acquire); ++attempt)
      hal::free_running().pause(attempt);
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

}  // namespace belfry::sim::check
