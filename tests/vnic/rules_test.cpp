// What the kernel and the firmware refuse, and the ports that the options present.
#include <linux/netlink.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "tests/vnic/rig.hpp"

namespace belfry::test::rules_test {
namespace {

int registration_error(const Host& host, void* memory, std::size_t bytes, unsigned access) {
  ibv_mr* region = ibv_reg_mr(host.domain, memory, bytes, access);
  return region == nullptr ? errno : ibv_dereg_mr(region);
}

TEST_CASE("each step to RTS needs every one of its attributes and takes no stray one") {
  Host host;
  ibv_qp* queue = host.make_rc();
  const ibv_qp_attr attributes = attributes_for(host.card(queue));
  CHECK(move(queue, attributes, IBV_QPS_RTR, rtr_mask) == EINVAL);
  CHECK(move(queue, attributes, IBV_QPS_RTS, rts_mask) == EINVAL);
  for (const auto& [state, mask] :
       {std::pair{IBV_QPS_INIT, init_mask}, {IBV_QPS_RTR, rtr_mask}, {IBV_QPS_RTS, rts_mask}}) {
    for (int bit = 1; bit <= mask; bit <<= 1) {
      if ((mask & bit) != 0 && (bit != IBV_QP_STATE || state != IBV_QPS_INIT)) {
        CHECK(move(queue, attributes, state, mask & ~bit) == EINVAL);
      }
    }
    CHECK(move(queue, attributes, state, mask | IBV_QP_QKEY) == EINVAL);
    REQUIRE(move(queue, attributes, state, mask) == 0);
    CHECK(state_of(queue) == state);
  }
}

TEST_CASE("values beyond the device's limits are refused and change nothing") {
  Host host;
  ibv_qp* queue = host.make_rc();
  const ibv_qp_attr good = attributes_for(host.card(queue));
  const auto error_with = [&](ibv_qp_state state, int mask, void (*change)(ibv_qp_attr&)) {
    ibv_qp_attr attributes = good;
    change(attributes);
    return move(queue, attributes, state, mask);
  };
  CHECK(error_with(IBV_QPS_INIT, init_mask, [](ibv_qp_attr& a) { a.port_num = 2; }) == EINVAL);
  CHECK(error_with(IBV_QPS_INIT, init_mask, [](ibv_qp_attr& a) { a.pkey_index = 16; }) == EINVAL);
  REQUIRE(move(queue, good, IBV_QPS_INIT, init_mask) == 0);
  CHECK(error_with(IBV_QPS_RTR, rtr_mask, [](ibv_qp_attr& a) { a.max_dest_rd_atomic = 17; }) ==
        EINVAL);
  CHECK(error_with(IBV_QPS_RTR, rtr_mask, [](ibv_qp_attr& a) {
          a.ah_attr.is_global = 1;
          a.ah_attr.grh.sgid_index = 5;
        }) == ENODATA);
  if (host.roce) {
    CHECK(error_with(IBV_QPS_RTR, rtr_mask, [](ibv_qp_attr& a) { a.ah_attr.is_global = 0; }) ==
          EINVAL);
    CHECK(error_with(IBV_QPS_RTR, rtr_mask, [](ibv_qp_attr& a) { a.path_mtu = IBV_MTU_4096; }) ==
          EINVAL);
    CHECK(error_with(IBV_QPS_RTR, rtr_mask,
                     [](ibv_qp_attr& a) { a.ah_attr.grh.dgid.raw[12] = 10; }) == ENETUNREACH);
  }
  CHECK(state_of(queue) == IBV_QPS_INIT);
  CHECK(ibv_create_cq(host.context, 8, nullptr, nullptr, /*comp_vector=*/1) == nullptr);
}

TEST_CASE("registration needs mapped memory that allows the access") {
  const Host host;
  constexpr std::size_t page = 4096;
  auto* pages = static_cast<char*>(
      mmap(nullptr, 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(pages + page, page, PROT_READ);
  mprotect(pages + 2 * page, page, PROT_NONE);
  munmap(pages + 3 * page, page);
  CHECK(registration_error(host, pages, page, all_access) == 0);
  CHECK(registration_error(host, pages, page + 1, all_access) == EFAULT);
  CHECK(registration_error(host, pages, 2 * page, IBV_ACCESS_REMOTE_READ) == 0);
  CHECK(registration_error(host, pages + 2 * page, 1, 0) == EFAULT);
  CHECK(registration_error(host, pages + 3 * page, 1, 0) == EFAULT);
  CHECK(registration_error(host, pages, 0, 0) == EINVAL);
  CHECK(registration_error(host, pages, page, IBV_ACCESS_REMOTE_WRITE) == EINVAL);
  CHECK(ibv_reg_mr_iova(host.domain, pages, page, iova + 8, all_access) == nullptr);
  munmap(pages, 3 * page);
}

TEST_CASE("an object cannot be destroyed before those that use it") {
  Host host;
  host.make_rc(/*shared_receives=*/true);
  CHECK(ibv_destroy_cq(host.cq) == EBUSY);
  CHECK(ibv_destroy_srq(host.srq) == EBUSY);
  CHECK(ibv_dealloc_pd(host.domain) == EBUSY);
}

TEST_CASE("keys work only within their domain, bounds and rights") {
  const Pair pair;
  const std::uint32_t key = pair.far.region->rkey;
  SUBCASE("another domain's, at the responder") {
    CHECK(pair.near.run(pair.out, IBV_WR_RDMA_WRITE, pair.near.region->rkey) ==
          IBV_WC_REM_ACCESS_ERR);
    CHECK(state_of(pair.in) == IBV_QPS_ERR);
  }
  SUBCASE("another domain's, at the requester") {
    post(pair.out, IBV_WR_RDMA_WRITE, {pair.far.buffer(0, 8)}, key);
    CHECK(pair.near.await().status == IBV_WC_LOC_PROT_ERR);
  }
  SUBCASE("past the end") {
    CHECK(pair.near.run(pair.out, IBV_WR_RDMA_READ, key, Host::memory_bytes - 7) ==
          IBV_WC_REM_ACCESS_ERR);
  }
  SUBCASE("without the right") {
    ibv_mr* readable =
        ibv_reg_mr_iova(pair.far.domain, pair.far.memory, 8, iova, IBV_ACCESS_REMOTE_READ);
    CHECK(pair.near.run(pair.out, IBV_WR_RDMA_READ, readable->rkey) == IBV_WC_SUCCESS);
    CHECK(pair.near.run(pair.out, IBV_WR_RDMA_WRITE, readable->rkey) == IBV_WC_REM_ACCESS_ERR);
    ibv_dereg_mr(readable);
  }
}

TEST_CASE("a queue pair answers only as its attributes say") {
  const auto status_with = [](ibv_wr_opcode opcode, void (*change)(ibv_qp_attr&, ibv_qp_attr&)) {
    const Pair pair(change);
    return pair.near.run(pair.out, opcode, pair.far.region->rkey);
  };
  CHECK(status_with(IBV_WR_RDMA_WRITE, [](ibv_qp_attr&, ibv_qp_attr& far) {
          far.qp_access_flags = IBV_ACCESS_REMOTE_READ;
        }) == IBV_WC_REM_INV_REQ_ERR);
  CHECK(status_with(IBV_WR_ATOMIC_CMP_AND_SWP, [](ibv_qp_attr&, ibv_qp_attr& far) {
          far.max_dest_rd_atomic = 0;
        }) == IBV_WC_REM_INV_REQ_ERR);
  CHECK(status_with(IBV_WR_RDMA_WRITE, [](ibv_qp_attr&, ibv_qp_attr& far) { ++far.rq_psn; }) ==
        IBV_WC_RETRY_EXC_ERR);
  // A link-local GID is not routed, and an empty entry is a member of no partition.
  const bool roce = Host().roce;
  CHECK(status_with(
            IBV_WR_RDMA_WRITE,
            roce ? +[](ibv_qp_attr& near, ibv_qp_attr&) { near.ah_attr.grh.sgid_index = 1; }
                 : +[](ibv_qp_attr& near, ibv_qp_attr&) { near.pkey_index = 1; }) ==
        IBV_WC_RETRY_EXC_ERR);
}

TEST_CASE("a RoCE port lists link-local and version 1 GIDs first") {
  const Host host;
  std::array<ibv_gid_entry, 8> table{};
  const ssize_t count = ibv_query_gid_table(host.context, table.data(), table.size(), 0);
  REQUIRE(count == (host.roce ? 4 : 1));
  CHECK(table[0].gid.raw[0] == 0xfe);
  CHECK(table[0].gid_type == (host.roce ? IBV_GID_TYPE_ROCE_V1 : IBV_GID_TYPE_IB));
  if (!host.roce) return;
  CHECK(table[3].gid.raw[11] == 0xff);
  CHECK(table[3].gid_type == IBV_GID_TYPE_ROCE_V2);
  for (const auto& [gids, left] : {std::pair{"none", 0}, {"link-local", 2}}) {
    CHECK(holds_with("BELFRY_VNIC_GIDS", gids, [&, expected = left] {
      return ibv_query_gid_table(open_device(), table.data(), table.size(), 0) == expected;
    }));
  }
}

TEST_CASE("a port that is down says so and answers nobody") {
  CHECK(holds_with("BELFRY_VNIC_PORT", "down", [] {
    ibv_port_attr port{};
    return ibv_query_port(open_device(), 1, &port) == 0 && port.state == IBV_PORT_DOWN;
  }));
  Host host;
  ibv_qp* queue = host.make_rc();
  const Remote peer(host.card(queue), "BELFRY_VNIC_PORT", "down");
  connect(queue, attributes_for(peer.rc));
  CHECK(host.run(queue, IBV_WR_RDMA_WRITE, peer.rc.key) == IBV_WC_RETRY_EXC_ERR);
}

TEST_CASE("the memlock limit counts what is pinned now") {
  CHECK(holds_with("BELFRY_VNIC_MEMLOCK", "2000000", [] {
    const Host host;
    const auto error = [&](std::size_t bytes) {
      return registration_error(host, host.memory, bytes, all_access);
    };
    return error(800'000) == 0 && error(1'000'000) == ENOMEM && error(800'000) == 0;
  }));
}

TEST_CASE("the kernel cannot be asked for the host's own devices") {
  CHECK(socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA) == -1);
  CHECK(errno == EPROTONOSUPPORT);
}

}  // namespace
}  // namespace belfry::test::rules_test
