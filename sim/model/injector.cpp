#include "sim/model/injector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <utility>

#include <belfry/hal/base/error.hpp>

namespace belfry::sim {

using namespace std::chrono_literals;
using Kind = Fault::Kind;

Injector::Injector(Environment& nic) : nic_(&nic) {
  const int pe = nic.lid - 1;
  for (const Fault& fault : nic.options.faults) {
    if (strikes_at_wqe(fault) && fault.pe.value_or(fault.kind == Kind::delay ? pe : 0) == pe) {
      waiting_.push_back(fault);
    }
  }
}

Injector::Duration Injector::before_fetch(Duration now) {
  std::erase_if(waiting_, [&](const Fault& fault) {
    if (fault.wqe != fetched_ + 1) return false;
    strike(fault, now);
    return true;
  });
  return stalled_until_;
}

Injector::Effect Injector::fetch() {
  ++fetched_;
  return {std::exchange(next_.syndrome, hal::Syndrome::none), next_.longest_delay};
}

void Injector::strike(const Fault& fault, Duration now) {
  if (nic_->trace_hooks != nullptr) nic_->trace_hooks->struck(name_of(fault.kind));
  PortState& port = nic_->port->state();
  switch (fault.kind) {
    case Kind::delay: next_.longest_delay = fault.time.value_or(100us); break;
    case Kind::stall: stalled_until_ = now + fault.time.value_or(10ms); break;
    case Kind::error: next_.syndrome = static_cast<hal::Syndrome>(fault.syndrome); break;
    case Kind::link_down: port.link_down = true; break;
    case Kind::revoke: port.keys_revoked = true; break;
    case Kind::kill:
      if (nic_->fabric->reach() != Fabric::Reach::one_process) std::raise(SIGKILL);
      port.link_down = true;
      nic_->report(fmt::format("killed by an injected fault at its WQE {}", fault.wqe));
      break;
    case Kind::tiny_queues:
    case Kind::wrap:
    case Kind::fail_queues: break;
  }
}

std::vector<std::string> Injector::unstruck() const {
  std::vector<std::string> lines;
  for (const Fault& fault : waiting_) {
    if (fault.kind == Kind::delay && !fault.pe) continue;  // Not every PE has to send.
    lines.push_back(
        fmt::format("the fault {} did not strike: it is for WQE {} of PE {}, which had {}",
                    name_of(fault.kind), fault.wqe, nic_->lid - 1, fetched_));
  }
  return lines;
}

}  // namespace belfry::sim
