#pragma once

#include <memory>

#include <belfry/settings.hpp>
#include <belfry/sim/options.hpp>

#include "sim/model/nic.hpp"
#include "sim/trace/file.hpp"

namespace belfry {

/// What a job runs with, once the settings and the simulator's options have each had their say in
/// the other.
struct Simulation {
  /// Throws Error if they are out of range or at odds.
  explicit Simulation(Settings given, sim::Options asked = {});

  Settings settings;
  sim::Options options;
};

using Trace = std::shared_ptr<sim::trace::Writer>;

/// Starts the job's trace afresh. Null if it is to have none.
Trace start_trace(const Settings& settings, const sim::Options& options, int n_pes);
/// Null if `trace` is.
std::unique_ptr<sim::TraceHooks> trace_hooks_for(Trace trace, int pe);

/// Call it once the NIC has stopped.
void warn_of_unstruck_faults(const sim::Nic& nic);

}  // namespace belfry
