// What libmlx5 can do on the virtual device, and what it sees when that goes wrong.
#include <endian.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cstring>
#include <string_view>

#include "tests/vnic/rig.hpp"

namespace belfry::test::traffic_test {
namespace {

using namespace std::chrono_literals;

/// More than two of the fabric's frames.
constexpr std::uint32_t long_message = 600'000;

std::uint64_t word_at(const Host& host, std::size_t offset) {
  std::uint64_t word = 0;
  std::memcpy(&word, host.memory + offset, sizeof word);
  return word;
}

ibv_wc_status run_dc(Host& host, ibv_qp* initiator, const Card& target, std::uint64_t key,
                     const std::function<void(ibv_qp_ex*)>& begin) {
  ibv_qp_ex* queue = ibv_qp_to_qp_ex(initiator);
  ibv_wr_start(queue);
  queue->wr_flags = IBV_SEND_SIGNALED;
  begin(queue);
  mlx5dv_wr_set_dc_addr(mlx5dv_qp_ex_from_ibv_qp_ex(queue), host.make_address(target.address),
                        target.qpn, key);
  ibv_wr_set_sge(queue, host.region->lkey, iova, 8);
  REQUIRE(ibv_wr_complete(queue) == 0);
  return host.await().status;
}

void inject(std::string_view fault) {
  const int file = open("/dev/infiniband/fault", O_WRONLY);
  REQUIRE(write(file, fault.data(), fault.size()) == std::ssize(fault));
  close(file);
}

TEST_CASE("long writes, sends and reads reach another process's private memory") {
  Host host;
  ibv_qp* queue = host.make_rc();
  const Remote peer(host.card(queue));
  connect(queue, attributes_for(peer.rc));
  std::uint32_t offset = 3;
  for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_WRITE, IBV_WR_SEND}) {
    const auto sent = host.bytes(++offset, long_message);
    post(queue, opcode, {host.buffer(offset, 100), host.buffer(offset + 100, long_message - 100)},
         peer.rc.key);
    post(queue, IBV_WR_RDMA_READ, {host.buffer(400'000, long_message)}, peer.rc.key);
    CHECK(host.await().status == IBV_WC_SUCCESS);
    CHECK(host.await().byte_len == long_message);
    CHECK((host.bytes(400'000, long_message) == sent));
  }
}

TEST_CASE("a DC initiator writes, adds, swaps and reads in another process") {
  Host host;
  ibv_qp* initiator = host.make_dci();
  const Remote peer(host.card(initiator));
  const auto run = [&](const std::function<void(ibv_qp_ex*)>& begin) {
    CHECK(run_dc(host, initiator, peer.dc, dc_key, begin) == IBV_WC_SUCCESS);
    return word_at(host, 0);
  };
  const std::uint64_t first = run([&](ibv_qp_ex* q) { ibv_wr_rdma_write(q, peer.dc.key, iova); });
  CHECK(run([&](ibv_qp_ex* q) { ibv_wr_atomic_fetch_add(q, peer.dc.key, iova, 5); }) == first);
  CHECK(run([&](ibv_qp_ex* q) { ibv_wr_atomic_cmp_swp(q, peer.dc.key, iova, first + 5, 9); }) ==
        first + 5);
  CHECK(run([&](ibv_qp_ex* q) { ibv_wr_rdma_read(q, peer.dc.key, iova); }) == 9);
  CHECK(run_dc(host, initiator, peer.dc, dc_key + 1, [&](ibv_qp_ex* q) {
          ibv_wr_rdma_read(q, peer.dc.key, iova);
        }) == IBV_WC_REM_ACCESS_ERR);
}

TEST_CASE("a send is scattered over its receive, and a write's immediate uses one up") {
  const Pair pair;
  post_receive(pair.in, 1, {pair.far.buffer(1000, 10), pair.far.buffer(2000, 500)});
  post_receive(pair.in, 2, {});
  const ibv_sge unregistered{reinterpret_cast<std::uintptr_t>(pair.near.memory), 400, 0};
  post(pair.out, IBV_WR_SEND_WITH_IMM, {unregistered}, 0, 0, IBV_SEND_INLINE);
  post(pair.out, IBV_WR_RDMA_WRITE_WITH_IMM, {pair.near.buffer(0, 64)}, pair.far.region->rkey,
       4096);

  const ibv_wc send = pair.far.await();
  CHECK(send.opcode == IBV_WC_RECV);
  CHECK(send.wr_id == 1);
  CHECK(send.byte_len == 400);
  CHECK(send.qp_num == pair.in->qp_num);
  CHECK(be32toh(send.imm_data) == 0x01020304);
  CHECK(pair.far.bytes(1000, 10) == pair.near.bytes(0, 10));
  CHECK(pair.far.bytes(2000, 390) == pair.near.bytes(10, 390));
  const ibv_wc write = pair.far.await();
  CHECK(write.opcode == IBV_WC_RECV_RDMA_WITH_IMM);
  CHECK(write.wr_id == 2);
  CHECK(write.byte_len == 64);
  CHECK(be32toh(write.imm_data) == 0x01020304);
  CHECK(pair.far.bytes(4096, 64) == pair.near.bytes(0, 64));
}

TEST_CASE("an RC queue pair and a DC target share a receive queue for many laps") {
  Host near(1);
  Host far(2);
  ibv_qp* out = near.make_rc();
  ibv_qp* in = far.make_rc(/*shared_receives=*/true);
  connect(out, attributes_for(far.card(in)));
  connect(in, attributes_for(near.card(out)));
  ibv_qp* initiator = near.make_dci();
  ibv_qp* target = far.make_dct();
  for (std::uint32_t id = 0; id < 50; ++id) {
    post_receive(in, id, {far.buffer(8 * id, 8)});
    const bool dc = id % 3 == 0;
    CHECK((dc ? run_dc(near, initiator, far.card(target), dc_key, ibv_wr_send)
              : near.run(out, IBV_WR_SEND, 0)) == IBV_WC_SUCCESS);
    const ibv_wc received = far.await();
    CHECK(received.wr_id == id);
    CHECK(received.qp_num == (dc ? target : in)->qp_num);
    CHECK(word_at(far, 8 * id) == word_at(near, 0));
  }
}

TEST_CASE("a send waits for a receive, unless its retries are limited") {
  const Pair patient;
  post(patient.out, IBV_WR_SEND, {patient.near.buffer(0, 8)});
  CHECK(!patient.near.poll_for(30ms));
  post_receive(patient.in, 1, {patient.far.buffer(0, 8)});
  CHECK(patient.near.await().status == IBV_WC_SUCCESS);

  const Pair hasty([](ibv_qp_attr& near, ibv_qp_attr&) { near.rnr_retry = 2; });
  CHECK(hasty.near.run(hasty.out, IBV_WR_SEND, 0) == IBV_WC_RNR_RETRY_EXC_ERR);
  CHECK(state_of(hasty.in) == IBV_QPS_RTS);
}

TEST_CASE("a send that is longer than its receive fails at both ends") {
  const Pair pair;
  post_receive(pair.in, 1, {pair.far.buffer(0, 7)});
  post_receive(pair.in, 2, {pair.far.buffer(0, 8)});
  CHECK(pair.near.run(pair.out, IBV_WR_SEND, 0) == IBV_WC_REM_INV_REQ_ERR);
  CHECK(pair.far.await().status == IBV_WC_LOC_LEN_ERR);
  CHECK(pair.far.await().status == IBV_WC_WR_FLUSH_ERR);
}

TEST_CASE("a move to the error state flushes both rings, and RESET makes the queue new") {
  const Pair pair;
  post_receive(pair.out, 1, {});
  post(pair.out, IBV_WR_SEND, {});
  REQUIRE(move(pair.out, {}, IBV_QPS_ERR, IBV_QP_STATE) == 0);
  post(pair.out, IBV_WR_SEND, {});
  post_receive(pair.out, 2, {});
  for (int i = 0; i < 4; ++i) CHECK(pair.near.await().status == IBV_WC_WR_FLUSH_ERR);

  REQUIRE(move(pair.out, {}, IBV_QPS_RESET, IBV_QP_STATE) == 0);
  connect(pair.out, attributes_for(pair.far.card(pair.in)));
  CHECK(pair.near.run(pair.out, IBV_WR_RDMA_WRITE, pair.far.region->rkey) == IBV_WC_SUCCESS);
}

TEST_CASE("a peer that has died exceeds the retries, even with an endless timeout") {
  Host host;
  ibv_qp* queue = host.make_rc();
  Remote peer(host.card(queue));
  ibv_qp_attr attributes = attributes_for(peer.rc);
  SUBCASE("after it has answered") {
    attributes.timeout = 0;
    connect(queue, attributes);
    CHECK(host.run(queue, IBV_WR_RDMA_WRITE, peer.rc.key) == IBV_WC_SUCCESS);
  }
  SUBCASE("before it has been heard from") { connect(queue, attributes); }
  peer.kill();
  post(queue, IBV_WR_RDMA_WRITE, {}, peer.rc.key);
  post(queue, IBV_WR_RDMA_WRITE, {}, peer.rc.key);
  CHECK(host.await().status == IBV_WC_RETRY_EXC_ERR);
  CHECK(host.await().status == IBV_WC_WR_FLUSH_ERR);
}

TEST_CASE("a request is sent again until its peer is ready") {
  Host near;
  Host far;
  ibv_qp* out = near.make_rc();
  ibv_qp* in = far.make_rc();
  ibv_qp_attr patient = attributes_for(far.card(in));
  patient.timeout = 20;
  connect(out, patient);
  post(out, IBV_WR_RDMA_WRITE, {near.buffer(0, 8)}, far.region->rkey);
  connect(in, attributes_for(near.card(out)));
  CHECK(near.await().status == IBV_WC_SUCCESS);
}

TEST_CASE("no doorbell is lost when queues share a register") {
  Host host;
  std::vector<ibv_qp*> queues(64);
  for (ibv_qp*& queue : queues) {
    queue = host.make_rc();
    connect(queue, attributes_for(host.card(queue)));
  }
  for (int round = 0; round < 10; ++round) {
    for (ibv_qp* queue : queues)
      post(queue, IBV_WR_ATOMIC_FETCH_AND_ADD, {host.buffer(0, 8)}, host.region->rkey, 8);
    for (std::size_t i = 0; i < queues.size(); ++i) REQUIRE(host.await().status == IBV_WC_SUCCESS);
  }
  CHECK(word_at(host, 8) == word_at(Host(), 8) + 5 * 640);
}

TEST_CASE("an armed queue sends one event, for a solicited message if it asked for that") {
  const Pair pair;
  pollfd events{pair.far.channel->fd, POLLIN, 0};
  for (int round = 0; round < 6; ++round) {
    const bool solicited_only = round % 2 == 1;
    REQUIRE(ibv_req_notify_cq(pair.far.cq, solicited_only) == 0);
    for (const unsigned flags : {0U, unsigned{IBV_SEND_SOLICITED}}) {
      post_receive(pair.in, 0, {});
      post(pair.out, IBV_WR_SEND, {}, 0, 0, flags);
      CHECK(pair.near.await().status == IBV_WC_SUCCESS);
      state_of(pair.in);  // A command returns only when the device has caught up.
      CHECK(poll(&events, 1, 0) == (solicited_only && flags == 0 ? 0 : 1));
    }
    // The last event is left unread, which must not hold up the queue's destruction.
    if (round == 5) break;
    ibv_cq* queue = nullptr;
    void* cookie = nullptr;
    REQUIRE(ibv_get_cq_event(pair.far.channel, &queue, &cookie) == 0);
    ibv_ack_cq_events(queue, 1);
    CHECK(poll(&events, 1, 0) == 0);
    for (int i = 0; i < 2; ++i) CHECK(pair.far.await().status == IBV_WC_SUCCESS);
  }
}

TEST_CASE("a completion queue that overruns says so") {
  Host small;
  ibv_qp_init_attr wanted{};
  wanted.send_cq = wanted.recv_cq = ibv_create_cq(small.context, 1, nullptr, nullptr, 0);
  wanted.cap = {8, 0, 1, 0, 0};
  wanted.qp_type = IBV_QPT_RC;
  ibv_qp* queue = ibv_create_qp(small.domain, &wanted);
  connect(queue, attributes_for(small.card(queue)));
  for (int i = 0; i < 3; ++i) post(queue, IBV_WR_RDMA_WRITE, {});
  CHECK(small.next_event() == IBV_EVENT_QP_FATAL);
  CHECK(small.next_event() == IBV_EVENT_CQ_ERR);
  CHECK(ibv_destroy_qp(queue) == 0);
  CHECK(ibv_destroy_cq(wanted.send_cq) == 0);
}

TEST_CASE("a test can revoke its own keys or fail its own queues") {
  const Pair pair;
  const std::uint32_t key = pair.far.region->rkey;
  CHECK(pair.near.run(pair.out, IBV_WR_RDMA_READ, key) == IBV_WC_SUCCESS);
  SUBCASE("keys") {
    inject("revoke\n");
    CHECK(pair.near.run(pair.out, IBV_WR_RDMA_READ, key) == IBV_WC_REM_ACCESS_ERR);
    CHECK(pair.far.next_event() == IBV_EVENT_QP_ACCESS_ERR);
  }
  SUBCASE("queues") {
    inject("fail-queues");
    CHECK(pair.near.next_event() == IBV_EVENT_QP_FATAL);
    CHECK(pair.near.run(pair.out, IBV_WR_RDMA_READ, key) == IBV_WC_WR_FLUSH_ERR);
  }
}

TEST_CASE("an injected fault strikes before the WQE that it names") {
  CHECK(holds_with("BELFRY_VNIC_FAULT", "revoke:wqe=4", [] {
    const Pair pair;
    int count = 0;
    while (count < 9 &&
           pair.near.run(pair.out, IBV_WR_RDMA_WRITE, pair.far.region->rkey) == IBV_WC_SUCCESS)
      ++count;
    return count == 3;
  }));
}

}  // namespace
}  // namespace belfry::test::traffic_test
