#include "hal/nic/rdma/path.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <charconv>
#include <tuple>

#include <belfry/hal/base/error.hpp>

namespace belfry::hal::rdma {
namespace {

constexpr std::uint16_t full_member = 0x8000;
constexpr std::uint16_t partition_bits = 0x7fff;
constexpr std::uint16_t default_partition = 0x7fff;

/// In order of preference.
enum class GidScope : std::uint8_t { ipv4, global, ipv4_link_local, link_local };

bool is_ipv4(const Gid& gid) {
  constexpr std::array<std::uint8_t, 12> prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  return std::equal(prefix.begin(), prefix.end(), gid.begin());
}

GidScope scope_of(const Gid& gid) {
  if (is_ipv4(gid)) {
    return gid[12] == 169 && gid[13] == 254 ? GidScope::ipv4_link_local : GidScope::ipv4;
  }
  return gid[0] == 0xfe && (gid[1] & 0xc0) == 0x80 ? GidScope::link_local : GidScope::global;
}

std::string text_of(const Gid& gid) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  const bool ipv4 = is_ipv4(gid);
  return inet_ntop(ipv4 ? AF_INET : AF_INET6, &gid.at(ipv4 ? 12 : 0), text.data(), text.size());
}

std::string_view name_of(GidType type) {
  if (type == GidType::infiniband) return "InfiniBand";
  return type == GidType::roce_v2 ? "RoCE v2" : "RoCE v1";
}

void append(std::string& list, std::string_view separator, std::string_view item) {
  if (!list.empty()) list += separator;
  list += item;
}

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

void require_active(const PortInfo& port) {
  if (port.state == PortState::active) return;
  if (port.ethernet) {
    throw Error("the port is down; check the cable, and that its interface is up (ip link)");
  }
  if (port.state == PortState::down) throw Error("the port is down; check the cable and switch");
  throw Error("the port has a link but is not active; start a subnet manager, such as opensm");
}

GidEntry choose_gid(const PortInfo& port, std::optional<std::uint8_t> wanted) {
  // An unassigned InfiniBand entry has the subnet's prefix and a GUID of zero.
  std::vector<GidEntry> usable = port.gids;
  std::erase_if(usable, [&](const GidEntry& entry) {
    return std::all_of(entry.gid.begin() + (port.ethernet ? 0 : 8), entry.gid.end(),
                       [](std::uint8_t byte) { return byte == 0; });
  });
  if (usable.empty()) {
    throw Error(port.ethernet ? "it has no usable GID; give its interface an IP address"
                              : "it has no usable GID; have the subnet manager assign it a GUID");
  }
  if (!wanted) {
    return std::ranges::min(usable, {}, [](const GidEntry& entry) {
      return std::tuple(entry.type == GidType::roce_v1, scope_of(entry.gid), entry.index);
    });
  }
  std::string offered;
  for (const GidEntry& entry : usable) {
    if (entry.index == *wanted) return entry;
    append(offered, ", ",
           fmt::format("{} ({}, {})", entry.index, name_of(entry.type), text_of(entry.gid)));
  }
  throw Error(fmt::format("it has no GID {}; set --gid-index (BELFRY_GID_INDEX) to auto or to {}",
                          *wanted, offered));
}

/// Two limited members cannot talk to each other, so only full membership will do.
std::uint16_t choose_partition(const PortInfo& port, std::optional<std::uint16_t> wanted) {
  const std::vector<std::uint16_t>& keys = port.partition_keys;
  const auto usable = [](std::uint16_t key) { return key > full_member; };
  auto found = std::ranges::find(keys, wanted.value_or(default_partition) | full_member);
  if (found == keys.end() && !wanted) found = std::ranges::find_if(keys, usable);
  if (found != keys.end() && usable(*found)) {
    return static_cast<std::uint16_t>(found - keys.begin());
  }
  std::string offered;
  for (const std::uint16_t key : keys) {
    if (usable(key)) append(offered, ", ", fmt::format("{:#06x}", key));
  }
  if (offered.empty()) {
    throw Error(
        "it has no partition key with full membership; have the subnet manager grant it one");
  }
  throw Error(
      fmt::format("it is no full member of partition {:#06x}; set --partition-key "
                  "(BELFRY_PARTITION_KEY) to auto or to {}",
                  *wanted, offered));
}

/// How many leading folders two paths share.
std::ptrdiff_t shared_depth(const std::string& first, const std::string& second) {
  const std::string left = first + '/';
  const std::string right = second + '/';
  return std::count(left.begin(), std::ranges::mismatch(left, right).in1, '/');
}

bool names(const PortName& name, const DeviceInfo& device, const PortInfo* port) {
  return strcasecmp(name.device.c_str(), device.name.c_str()) == 0 &&
         (port == nullptr || !name.port || *name.port == port->number);
}

/// A name that matches nothing is a mistake even if another one in the list matches.
void require_present(const PortName& name, const Inventory& inventory) {
  std::string offered;
  for (const DeviceInfo& device : inventory.devices) {
    if (!device.problem.empty() && names(name, device, nullptr)) return;
    for (const PortInfo& port : device.ports) {
      if (names(name, device, &port)) return;
      append(offered, ", ", fmt::format("{}:{}", device.name, port.number));
    }
  }
  throw Error(fmt::format("there is no RDMA device {}{}; set --device (BELFRY_DEVICE) to auto{}{}",
                          name.device, name.port ? fmt::format(" with a port {}", *name.port) : "",
                          offered.empty() ? "" : " or to ", offered));
}

}  // namespace

std::optional<std::vector<PortName>> parse_port_names(std::string_view text) {
  std::vector<PortName> list;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    const std::string_view item = trimmed(text.substr(start, end - start));
    start = end + 1;
    const std::size_t mark = item.find_first_of(":/");
    PortName& name = list.emplace_back();
    name.device = item.substr(0, mark);
    if (name.device.empty() || name.device.find_first_of(" \t^=") != std::string::npos) return {};
    if (mark == std::string_view::npos) continue;
    std::uint8_t port = 0;
    const char* last = item.data() + item.size();
    if (std::from_chars(&item[mark] + 1, last, port).ptr != last || port == 0) return {};
    name.port = port;
  }
  return list;
}

Path path_through(const DeviceInfo& device, const PortInfo& port, const PortFilter& filter) {
  require_active(port);
  const GidEntry gid = choose_gid(port, filter.gid_index);
  const std::uint16_t partition = choose_partition(port, filter.partition_key);
  if (constexpr std::uint8_t priorities = 8;
      port.ethernet && filter.traffic.service_level >= priorities) {
    throw Error(
        fmt::format("Ethernet has no priority {}; set --service-level "
                    "(BELFRY_SERVICE_LEVEL) to 0 to {}",
                    filter.traffic.service_level, priorities - 1));
  }
  return {.device = device.name,
          .port = port.number,
          .gid_index = gid.index,
          .partition_index = partition,
          .max_message = port.max_message,
          .endpoint = {.gid = gid.gid,
                       .mtu = port.mtu,
                       .lid = port.lid,
                       .partition_key = port.partition_keys[partition],
                       .type = gid.type,
                       .needs_grh = port.ethernet || port.needs_grh},
          .traffic = filter.traffic};
}

Path choose_path(const Inventory& inventory, const PortFilter& filter) {
  if (inventory.devices.empty()) throw Error("there is no RDMA device: " + inventory.absence);
  const auto wanted =
      filter.devices.empty() ? std::vector<PortName>{} : parse_port_names(filter.devices);
  if (!wanted) throw Error(fmt::format("'{}' is not a list of RDMA devices", filter.devices));
  for (const PortName& name : *wanted) require_present(name, inventory);
  const auto is_wanted = [&](const DeviceInfo& device, const PortInfo* port) {
    return wanted->empty() || std::ranges::any_of(*wanted, [&](const PortName& name) {
             return names(name, device, port);
           });
  };

  std::vector<Path> best;
  std::tuple<bool, bool, std::ptrdiff_t> best_merit;
  std::string problems;
  for (const DeviceInfo& device : inventory.devices) {
    if (!is_wanted(device, nullptr)) continue;
    if (!device.problem.empty()) {
      append(problems, ". ", fmt::format("{}: {}", device.name, device.problem));
      continue;
    }
    for (const PortInfo& port : device.ports) {
      if (!is_wanted(device, &port)) continue;
      try {
        Path path = path_through(device, port, filter);
        const std::tuple merit(!device.pci_path.empty(), !port.ethernet,
                               shared_depth(device.pci_path, filter.gpu_pci_path));
        if (!best.empty() && merit < best_merit) continue;
        if (merit != best_merit) best.clear();
        best.push_back(std::move(path));
        best_merit = merit;
      } catch (const Error& error) {
        append(problems, ". ",
               fmt::format("{} port {}: {}", device.name, port.number, error.what()));
      }
    }
  }
  if (best.empty()) throw Error("no RDMA port can be used. " + problems);
  return best[filter.local_rank % best.size()];
}

std::optional<std::string> mismatch(const Endpoint& mine, const Endpoint& theirs) {
  const bool infiniband = mine.type == GidType::infiniband;
  if (infiniband != (theirs.type == GidType::infiniband)) {
    return fmt::format("one uses {} and the other {}; choose with --device (BELFRY_DEVICE)",
                       name_of(mine.type), name_of(theirs.type));
  }
  if (mine.type != theirs.type ||
      (mine.type == GidType::roce_v2 && is_ipv4(mine.gid) != is_ipv4(theirs.gid))) {
    return fmt::format(
        "one uses {} at {} and the other {} at {}; choose with --gid-index (BELFRY_GID_INDEX)",
        name_of(mine.type), text_of(mine.gid), name_of(theirs.type), text_of(theirs.gid));
  }
  if (((mine.partition_key ^ theirs.partition_key) & partition_bits) != 0) {
    return fmt::format(
        "their partition keys are {:#06x} and {:#06x}; choose one that both have with "
        "--partition-key (BELFRY_PARTITION_KEY)",
        mine.partition_key, theirs.partition_key);
  }
  return std::nullopt;
}

bool is_global(const Endpoint& mine, const Endpoint& theirs) {
  const bool same_subnet = std::equal(mine.gid.begin(), mine.gid.begin() + 8, theirs.gid.begin());
  return mine.needs_grh || theirs.needs_grh || !same_subnet;
}

std::string describe(const Path& path) {
  const Endpoint& endpoint = path.endpoint;
  return fmt::format("{} port {} ({}, {})", path.device, path.port, name_of(endpoint.type),
                     path.roce() ? fmt::format("GID {}, {}", path.gid_index, text_of(endpoint.gid))
                                 : fmt::format("LID {}, partition key {:#06x}", endpoint.lid,
                                               endpoint.partition_key));
}

std::string memlock_remedy(std::uint64_t bytes) {
  return fmt::format(
      "the memlock limit is {} KiB; raise it with `ulimit -l unlimited`, in "
      "/etc/security/limits.conf, or with a container's `--ulimit memlock=-1`",
      bytes / 1024);
}

}  // namespace belfry::hal::rdma
