// Set-up chooses a working path, or fails with the cause and the remedy.
#include "hal/nic/rdma/path.hpp"

#include <arpa/inet.h>
#include <doctest/doctest.h>

#include <belfry/hal/base/error.hpp>

#include "hal/nic/rdma/port.hpp"

namespace belfry::hal::rdma {
namespace {

using doctest::Contains;

GidEntry entry(std::uint8_t index, GidType type, const char* text) {
  GidEntry made{index, type, {}};
  REQUIRE(inet_pton(AF_INET6, text, made.gid.data()) == 1);
  return made;
}

PortInfo infiniband_port(std::uint8_t number = 1) {
  return {.number = number,
          .state = PortState::active,
          .lid = 7,
          .mtu = 4096,
          .gids = {entry(0, GidType::infiniband, "fe80::2:c903:0:1")},
          .partition_keys = {0xffff}};
}

/// From the worst GID to the best.
PortInfo roce_port() {
  return {.state = PortState::active,
          .ethernet = true,
          .mtu = 1024,
          .gids = {entry(0, GidType::roce_v1, "fe80::1"),
                   entry(1, GidType::roce_v1, "::ffff:192.0.2.1"),
                   entry(2, GidType::roce_v2, "fe80::1"),
                   entry(3, GidType::roce_v2, "::ffff:169.254.0.1"),
                   entry(5, GidType::roce_v2, "2001:db8::1"),
                   entry(8, GidType::roce_v2, "::ffff:192.0.2.1")},
          .partition_keys = {0xffff}};
}

Path through(const PortInfo& port, const PortFilter& filter = {}) {
  return choose_path({{{.name = "mlx5_0", .ports = {port}}}}, filter);
}

DeviceInfo card(const char* name, const char* pci_path, const PortInfo& port = infiniband_port()) {
  return {.name = name, .pci_path = pci_path, .ports = {port}};
}

TEST_CASE("RoCE v2 comes before v1, and IPv4 before global and link-local addresses") {
  PortInfo port = roce_port();
  for (; !port.gids.empty(); port.gids.pop_back()) {
    CHECK(through(port).gid_index == port.gids.back().index);
  }
  CHECK_THROWS_WITH(through(port), Contains("no usable GID; give its interface an IP address"));
  CHECK(describe(through(roce_port())) == "mlx5_0 port 1 (RoCE v2, GID 8, 192.0.2.1)");
}

TEST_CASE("a GID asked for is that GID or an error that lists the others") {
  CHECK(through(roce_port(), {.gid_index = 0}).endpoint.type == GidType::roce_v1);
  CHECK_THROWS_WITH(through(roce_port(), {.gid_index = 4}), Contains("8 (RoCE v2, 192.0.2.1)"));
}

TEST_CASE("an InfiniBand GID without a GUID is not used") {
  PortInfo port = infiniband_port();
  port.gids = {entry(0, GidType::infiniband, "fe80::"), entry(1, GidType::infiniband, "fe80::9")};
  CHECK(through(port).gid_index == 1);
}

TEST_CASE("the partition key is found wherever it is, and must be a full member's") {
  PortInfo port = infiniband_port();
  port.partition_keys = {0x7fff, 0x8000, 0x8012, 0xffff};
  CHECK(through(port).partition_index == 3);
  CHECK(through(port, {.partition_key = 0x12}).partition_index == 2);
  port.partition_keys.pop_back();
  CHECK(through(port).endpoint.partition_key == 0x8012);
  CHECK_THROWS_WITH(through(port, {.partition_key = 0xffff}), Contains("to auto or to 0x8012"));
  port.partition_keys.pop_back();
  CHECK_THROWS_WITH(through(port), Contains("no partition key with full membership"));
}

TEST_CASE("a port that is not active is passed over, or named with its remedy") {
  Inventory machine{{card("mlx5_0", "/pci0/a"), card("mlx5_1", "/pci0/b")}};
  machine.devices[0].ports[0].state = PortState::down;
  CHECK(choose_path(machine, {}).device == "mlx5_1");
  CHECK_THROWS_WITH(choose_path(machine, {.devices = "mlx5_0"}),
                    Contains("mlx5_0 port 1: the port is down; check the cable"));
  machine.devices[1].ports[0].state = PortState::initializing;
  CHECK_THROWS_WITH(choose_path(machine, {}), Contains("start a subnet manager"));
  machine.devices[1] = {.name = "mlx5_1", .problem = "cannot open it"};
  CHECK_THROWS_WITH(choose_path(machine, {}), Contains("mlx5_1: cannot open it"));
  CHECK_THROWS_WITH(choose_path({.devices = {}, .absence = "no driver"}, {}),
                    Contains("no driver"));
}

TEST_CASE(
    "a card comes before software, InfiniBand before Ethernet, and then the GPU's neighbour") {
  Inventory machine{{card("rxe0", "", roce_port()), card("ether", "/pci1/s/e", roce_port()),
                     card("far", "/pci0/s/a"), card("alike", "/pci1/s1/a"),
                     card("near", "/pci1/s/a")}};
  const PortFilter by_gpu{.gpu_pci_path = "/pci1/s/gpu"};
  CHECK(choose_path(machine, {}).device == "far");
  for (; !machine.devices.empty(); machine.devices.pop_back()) {
    CHECK(choose_path(machine, by_gpu).device == machine.devices.back().name);
  }
}

TEST_CASE("the PEs of a host take the ports that are equally near their GPUs in turn") {
  const Inventory machine{{card("a", "/pci0/s/a"), card("b", "/pci0/s/b"), card("c", "/pci1/s/c"),
                           card("d", "/pci1/s/d")}};
  std::string taken;
  for (int rank = 0; rank < 8; ++rank) {
    taken += choose_path(machine, {.gpu_pci_path = rank < 4 ? "/pci0/s/gpu" : "/pci1/s/gpu",
                                   .local_rank = rank})
                 .device;
  }
  CHECK(taken == "ababcdcd");
}

TEST_CASE("devices and ports are named as people type them") {
  Inventory machine{{card("mlx5_1", "/pci0/a"), card("ibP1s0", "/pci0/b")}};
  machine.devices[1].ports.push_back(infiniband_port(2));
  for (const char* typed : {"ibP1s0:2", "ibp1s0/2", " ibp1s0:2 , IBP1S0:2"}) {
    CHECK(describe(choose_path(machine, {.devices = typed})).starts_with("ibP1s0 port 2"));
  }
  CHECK_THROWS_WITH(choose_path(machine, {.devices = "mlx5_1,mlx5_10"}),
                    Contains("no RDMA device mlx5_10; set --device"));
  CHECK_THROWS_WITH(choose_path(machine, {.devices = "mlx5_1:2"}),
                    Contains("mlx5_1:1, ibP1s0:1, ibP1s0:2"));
  for (const char* typed : {"", ",", "a,", ":1", "a:", "a:0", "a:256", "a:1x", "a b", "^a"}) {
    CHECK_MESSAGE(!parse_port_names(typed), typed);
  }
}

TEST_CASE("ports that cannot talk are told apart before they try") {
  const Endpoint roce = through(roce_port()).endpoint;
  const Endpoint infiniband = through(infiniband_port()).endpoint;
  const auto why = [](const Endpoint& mine, const Endpoint& theirs) {
    return doctest::String(mismatch(mine, theirs).value_or("they can").c_str());
  };
  CHECK(why(roce, roce) == "they can");
  CHECK(why(roce, infiniband) == Contains("--device"));
  CHECK(why(roce, through(roce_port(), {.gid_index = 1}).endpoint) == Contains("RoCE v1"));
  CHECK(why(roce, through(roce_port(), {.gid_index = 5}).endpoint) == Contains("2001:db8::1"));
  Endpoint elsewhere = infiniband;
  elsewhere.partition_key = 0x8001;
  CHECK(why(infiniband, elsewhere) == Contains("0xffff and 0x8001"));
}

TEST_CASE("RoCE is always addressed by GID, and InfiniBand only where a LID will not do") {
  const Path roce = through(roce_port());
  CHECK(address_of(roce, roce.endpoint).is_global == 1);
  CHECK(address_of(roce, roce.endpoint).grh.sgid_index == 8);
  const Path infiniband = through(infiniband_port());
  Endpoint peer = infiniband.endpoint;
  CHECK(address_of(infiniband, peer).is_global == 0);
  CHECK(address_of(infiniband, peer).dlid == 7);
  peer.needs_grh = true;
  CHECK(address_of(infiniband, peer).is_global == 1);
  CHECK(mtu_code(1024) == IBV_MTU_1024);
}

}  // namespace
}  // namespace belfry::hal::rdma
