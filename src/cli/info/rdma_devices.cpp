#include <fmt/core.h>
#include <infiniband/verbs.h>

#include <cstring>
#include <memory>
#include <span>

#include "src/cli/info/inventory.hpp"

namespace belfry::cli {
namespace {

std::string describe_port(ibv_context& context, std::uint8_t number) {
  ibv_port_attr port{};
  if (const int error = ibv_query_port(&context, number, &port); error != 0) {
    return fmt::format("cannot be queried: {}", std::strerror(error));
  }
  const bool ethernet = port.link_layer == IBV_LINK_LAYER_ETHERNET;
  const char* remedy = port.state == IBV_PORT_ACTIVE ? ""
                       : port.state == IBV_PORT_INIT && !ethernet
                           ? "; start a subnet manager, such as opensm"
                           : "; check the cable and that the interface is up";
  return fmt::format("{}, {}{}", ethernet ? "Ethernet" : "InfiniBand",
                     ibv_port_state_str(port.state), remedy);
}

void describe_device(ibv_device* device, Lines& lines) {
  const char* name = ibv_get_device_name(device);
  const std::unique_ptr<ibv_context, int (*)(ibv_context*)> context(ibv_open_device(device),
                                                                    ibv_close_device);
  ibv_device_attr attributes{};
  if (const int error = context ? ibv_query_device(context.get(), &attributes) : errno;
      !context || error != 0) {
    lines.push_back(fmt::format("{} cannot be opened: {}; check access to /dev/infiniband", name,
                                std::strerror(error)));
    return;
  }
  for (int port = 1; port <= attributes.phys_port_cnt; ++port) {
    lines.push_back(fmt::format("{} port {}: {}", name, port,
                                describe_port(*context, static_cast<std::uint8_t>(port))));
  }
}

}  // namespace

Lines describe_rdma_devices() {
  int count = 0;
  const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> devices(ibv_get_device_list(&count),
                                                                     ibv_free_device_list);
  if (!devices) {
    if (errno != ENOSYS) return {fmt::format("cannot be listed: {}", std::strerror(errno))};
    return {"none: the kernel has no RDMA support loaded (modprobe ib_uverbs)"};
  }
  if (count == 0) return {"none: a card needs its kernel driver and the package ibverbs-providers"};
  Lines lines;
  for (ibv_device* device : std::span(devices.get(), count)) describe_device(device, lines);
  return lines;
}

}  // namespace belfry::cli
