#include "tests/conformance/stall.hpp"

#include <chrono>
#include <utility>

namespace belfry::test {

Stall::Stall(HostCluster& cluster, int pe, std::function<bool()> ready) {
  using namespace std::chrono_literals;
  const std::uint64_t doorbells = cluster.marks(pe).doorbells;
  cluster.stall(pe);
  const auto watch = [this, &cluster, pe, doorbells, ready = std::move(ready)] {
    hal::Event never;
    while (!abandoned_ && (cluster.marks(pe).doorbells == doorbells || !ready())) {
      hal::scheduler().wait(never, 0, 100us);
    }
    hal::scheduler().wait(never, 0, 5ms);
    if (abandoned_) return;
    over_ = true;
    cluster.resume(pe);
  };
  task_ = hal::scheduler().spawn("stall", {.scheduler = hal::current_task().scheduler}, watch);
}

Stall::~Stall() {
  abandoned_ = true;
  task_.reset();
}

}  // namespace belfry::test
