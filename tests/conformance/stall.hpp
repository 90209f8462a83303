#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include <belfry/cluster.hpp>

#include "hal/base/scheduler.hpp"

namespace belfry::test {

/// Holds back what a PE posts from now on, which must be all that it has in flight. A task of its
/// own lets the NIC go a little after a doorbell has rung and `ready` holds, so that whatever ought
/// to wait has had the chance not to.
class Stall {
 public:
  Stall(HostCluster& cluster, int pe, std::function<bool()> ready = [] { return true; });
  ~Stall();
  Stall(const Stall&) = delete;
  Stall& operator=(const Stall&) = delete;

  /// Becomes true just before the NIC goes on.
  [[nodiscard]] bool is_over() const { return over_; }

 private:
  std::atomic<bool> over_{false};
  std::atomic<bool> abandoned_{false};
  std::unique_ptr<hal::TaskHandle> task_;
};

}  // namespace belfry::test
