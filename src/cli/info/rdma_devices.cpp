#include <fmt/core.h>

#include <belfry/hal/base/error.hpp>

#include "hal/base/text.hpp"
#include "src/backend/port_filter.hpp"
#include "src/cli/info/inventory.hpp"

namespace belfry::cli {

namespace rdma = hal::rdma;

Lines describe_rdma_devices(const Settings& settings) {
  const rdma::Inventory inventory = rdma::list_devices();
  if (inventory.devices.empty()) return {"none: " + inventory.absence};
  Lines lines;
  for (const rdma::DeviceInfo& device : inventory.devices) {
    if (!device.problem.empty()) lines.push_back(device.name + ": " + device.problem);
    for (const rdma::PortInfo& port : device.ports) {
      try {
        const rdma::Path path = rdma::path_through(device, port, port_filter_of(settings));
        lines.push_back(fmt::format("{}: active, MTU {}", describe(path), path.endpoint.mtu));
      } catch (const Error& error) {
        lines.push_back(fmt::format("{} port {}: {}", device.name, port.number, error.what()));
      }
    }
  }
  if (const auto limit = rdma::memlock_limit(); limit && *limit <= settings.heap_size) {
    lines.push_back(fmt::format("a heap of {} cannot all be registered without CAP_IPC_LOCK: {}",
                                text::show_size(settings.heap_size), rdma::memlock_remedy(*limit)));
  }
  return lines;
}

}  // namespace belfry::cli
