#include "src/testing/simulation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "hal/nic/soft/fault_spec.hpp"
#include "sim/trace/recorder.hpp"
#include "src/settings/table.hpp"
#include "src/testing/checking.hpp"

namespace belfry {

Simulation::Simulation(Settings given, sim::Options asked)
    : settings(std::move(given)), options(std::move(asked)) {
  settings.validate();
  if (options.seed) settings.seed = options.seed;
  imply_simulator(settings);
  options.seed = settings.seed;
  options.queue_order = settings.queue_order = options.queue_order || settings.queue_order;
  // A kernel's flush would not cover a neighbour's heap, which the model cannot keep from it.
  options.withholds_writes =
      options.withholds_writes ||
      (options.seed && settings.heap_memory == HeapMemory::gpu && settings.pes_per_node <= 1);
  options.audit = options.audit || (options.seed && !is_being_checked());
  options.roce = options.roce || settings.sim_link == LinkLayer::roce;
  options.threads = std::max(options.threads, settings.sim_threads);
  options.wire = options.wire || settings.wire;
  for (const sim::Fault& fault : hal::parse_faults(settings.faults))
    options.faults.push_back(fault);
  for (const sim::Fault& fault : options.faults) {
    if (fault.kind == sim::Fault::Kind::tiny_queues) settings.queue_depth = 2;
    // The widest counter has 40 bits, and every narrower one wraps with it.
    if (fault.kind == sim::Fault::Kind::wrap) options.first_count = (std::uint64_t{1} << 40) - 3;
  }
}

Trace start_trace(const Settings& settings, const sim::Options& options, int n_pes) {
  if (settings.trace.empty()) return nullptr;
  Trace trace = sim::trace::Writer::create(settings.trace);
  trace->append(sim::trace::job_record(n_pes, options));
  return trace;
}

std::unique_ptr<sim::TraceHooks> trace_hooks_for(Trace trace, int pe) {
  if (!trace) return nullptr;
  return std::make_unique<sim::trace::Recorder>(
      pe, [file = std::move(trace)](const sim::trace::Record& record) { file->append(record); });
}

void warn_of_unstruck_faults(const sim::Nic& nic) {
  for (const std::string& line : nic.unstruck_faults()) {
    fmt::print(stderr, "belfry: warning: {}\n", line);
  }
}

}  // namespace belfry
