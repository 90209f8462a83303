#include <belfry/cluster.hpp>

#include "src/runtime/pe.hpp"
#include "tests/bench/suites.hpp"

namespace belfry::bench {

std::string describe_job(const HostRuntime& runtime) {
  const detail::Pe& pe = runtime.pe();
  const char* path = pe.topology().pes_per_node > 1 ? "loads and stores"
                     : pe.nic().traits().real       ? "an RDMA device"
                                                    : "the simulated NIC, so not a network rate";
  return std::to_string(runtime.n_pes()) + " PEs, heap in " +
         (pe.settings().heap_memory == HeapMemory::gpu ? "GPU" : "host") + " memory, by " + path;
}

bool host_reaches_heap(const HostRuntime& runtime) {
  return !runtime.default_context().host->side->heap.opaque;
}

void as_pe(bool in_process, const std::function<void(HostRuntime&)>& body) {
  if (in_process) {
    Cluster(2, Settings::from_environment(), sim::Options{}).run(body);
    return;
  }
  Runtime runtime;
  hal::current_task().pe = static_cast<HostRuntime*>(&runtime);
  body(runtime);
}

}  // namespace belfry::bench
