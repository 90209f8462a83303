#include "hal/nic/rdma/inventory.hpp"

#include <endian.h>
#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <cstring>
#include <span>

#include <belfry/hal/base/error.hpp>

#include "hal/nic/rdma/owned.hpp"

namespace belfry::hal::rdma {
namespace {

/// An address handle names its GID in one byte.
constexpr int addressable_gids = 256;

std::string real_path(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> real(realpath(path.c_str(), nullptr), std::free);
  return real ? real.get() : "";
}

PortState state_of(ibv_port_state state) {
  switch (state) {
    case IBV_PORT_INIT: return PortState::initializing;
    case IBV_PORT_ARMED: return PortState::armed;
    case IBV_PORT_ACTIVE:
    case IBV_PORT_ACTIVE_DEFER: return PortState::active;
    default: return PortState::down;
  }
}

PortInfo query_port(ibv_context& context, std::uint8_t number) {
  ibv_port_attr attributes{};
  check(ibv_query_port(&context, number, &attributes), fmt::format("query port {}", number));
  PortInfo port{.number = number,
                .state = state_of(attributes.state),
                .ethernet = attributes.link_layer == IBV_LINK_LAYER_ETHERNET,
                .needs_grh = (attributes.flags & IBV_QPF_GRH_REQUIRED) != 0,
                .lid = attributes.lid,
                .mtu = 128U << attributes.active_mtu,
                .max_message = attributes.max_msg_sz};
  for (int index = 0; index < std::min(attributes.gid_tbl_len, addressable_gids); ++index) {
    ibv_gid_entry entry{};
    if (ibv_query_gid_ex(&context, number, index, &entry, 0) != 0) continue;  // It is unused.
    GidEntry& found = port.gids.emplace_back();
    found.index = static_cast<std::uint8_t>(index);
    found.type = !port.ethernet                           ? GidType::infiniband
                 : entry.gid_type == IBV_GID_TYPE_ROCE_V2 ? GidType::roce_v2
                                                          : GidType::roce_v1;
    std::ranges::copy(entry.gid.raw, found.gid.begin());
  }
  for (int index = 0; index < attributes.pkey_tbl_len; ++index) {
    __be16 key = 0;
    port.partition_keys.push_back(ibv_query_pkey(&context, number, index, &key) == 0 ? be16toh(key)
                                                                                     : 0);
  }
  return port;
}

DeviceInfo query_device(ibv_device& device) {
  DeviceInfo info{.name = ibv_get_device_name(&device)};
  if (device.transport_type != IBV_TRANSPORT_IB) {
    info.problem = "it is neither InfiniBand nor RoCE; if it offers RoCE, switch it to that mode";
    return info;
  }
  info.pci_path = real_path(fmt::format("{}/device", device.ibdev_path));
  if (info.pci_path.find("/pci") == std::string::npos) info.pci_path.clear();
  try {
    const Owned<ibv_context> context = own(ibv_open_device(&device), "open it");
    ibv_device_attr attributes{};
    check(ibv_query_device(context.get(), &attributes), "query it");
    info.vendor = attributes.vendor_id;
    for (int number = 1; number <= attributes.phys_port_cnt; ++number) {
      info.ports.push_back(query_port(*context, static_cast<std::uint8_t>(number)));
    }
  } catch (const Error& error) {
    info.problem = error.what();
  }
  return info;
}

}  // namespace

Inventory list_devices() {
  Inventory inventory;
  int count = 0;
  const Owned<ibv_device*> list(ibv_get_device_list(&count));
  if (!list) {
    inventory.absence = errno == ENOSYS
                            ? "the kernel has no RDMA support loaded (modprobe ib_uverbs)"
                            : fmt::format("they cannot be listed: {}", std::strerror(errno));
    return inventory;
  }
  if (count == 0) {
    inventory.absence = "a card needs its kernel driver and the package ibverbs-providers";
  }
  for (ibv_device* device : std::span(list.get(), count)) {
    inventory.devices.push_back(query_device(*device));
  }
  return inventory;
}

std::string pci_path_of(std::string bus_id) {
  if (bus_id.empty()) return {};
  for (char& c : bus_id) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return real_path("/sys/bus/pci/devices/" + bus_id);
}

std::optional<std::uint64_t> memlock_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return {};
  return limit.rlim_cur;
}

}  // namespace belfry::hal::rdma
