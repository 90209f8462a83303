#pragma once

#include <belfry/settings.hpp>
#include <belfry/sim/options.hpp>

namespace belfry {

namespace sim {
class Nic;
}

/// What a job runs with, once the settings and the simulator's options have each had their say in
/// the other.
struct Simulation {
  /// Throws Error if they are out of range or at odds.
  explicit Simulation(const Settings& given, sim::Options asked = {});

  Settings settings;
  sim::Options options;
};

/// Call it once the NIC has stopped.
void warn_of_unstruck_faults(const sim::Nic& nic);

}  // namespace belfry
