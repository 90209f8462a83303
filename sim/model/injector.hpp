// Makes each of a NIC's faults strike at its WQE.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <belfry/sim/fault.hpp>

#include "hal/base/scheduler.hpp"
#include "hal/nic/soft/decoder.hpp"
#include "hal/nic/soft/fault_spec.hpp"
#include "sim/model/environment.hpp"

namespace belfry::sim {

class Injector {
 public:
  using Duration = hal::Scheduler::Duration;

  /// What becomes of one WQE.
  struct Effect {
    hal::Syndrome syndrome = hal::Syndrome::none;
    Duration longest_delay{};
  };

  explicit Injector(Environment& nic);

  /// The NIC has a WQE to fetch. Gives the time from which it may.
  Duration before_fetch(Duration now);
  /// It fetches that WQE.
  Effect fetch();

  /// A line for each fault whose WQE has not come.
  [[nodiscard]] std::vector<std::string> unstruck() const;

 private:
  void strike(const Fault& fault, Duration now);

  Environment* nic_;
  std::vector<Fault> waiting_;
  std::uint64_t fetched_ = 0;
  Duration stalled_until_{};
  Effect next_;
};

}  // namespace belfry::sim
