#pragma once

#include <belfry/settings.hpp>
#include <belfry/sim/options.hpp>

namespace belfry {

/// Adds to `options` what the settings ask of the simulator.
inline sim::Options with_settings(sim::Options options, const Settings& settings) {
  options.roce = options.roce || settings.sim_link == LinkLayer::roce;
  options.wire = options.wire || settings.wire;
  return options;
}

}  // namespace belfry
