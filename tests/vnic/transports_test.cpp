// UD and UC, keys that stand for other keys, and WQEs that only other stacks write.
#include <dlfcn.h>
#include <endian.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "tests/vnic/rig.hpp"

namespace belfry::test::transports_test {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t qkey = 0x11;

ibv_wc_status run(const Host& host, ibv_qp* queue, ibv_send_wr request,
                  std::vector<ibv_sge> buffers = {}) {
  request.sg_list = buffers.data();
  request.num_sge = static_cast<int>(buffers.size());
  request.send_flags = IBV_SEND_SIGNALED;
  ibv_send_wr* refused = nullptr;
  REQUIRE(ibv_post_send(queue, &request, &refused) == 0);
  return host.await().status;
}

ibv_qp* ready_ud(Host& host) {
  ibv_qp* queue = host.make(IBV_QPT_UD);
  ibv_qp_attr attributes = attributes_for(host.card(queue));
  attributes.qkey = qkey;
  CHECK(move(queue, attributes, IBV_QPS_INIT, init_mask) == EINVAL);
  REQUIRE(move(queue, attributes, IBV_QPS_INIT, (init_mask & ~IBV_QP_ACCESS_FLAGS) | IBV_QP_QKEY) ==
          0);
  REQUIRE(move(queue, attributes, IBV_QPS_RTR, IBV_QP_STATE) == 0);
  REQUIRE(move(queue, attributes, IBV_QPS_RTS, IBV_QP_STATE | IBV_QP_SQ_PSN) == 0);
  return queue;
}

/// A send queue that the test fills and rings by hand.
struct RawQueue {
  explicit RawQueue(ibv_qp* queue) : qpn(queue->qp_num) {
    mlx5dv_obj objects{};
    objects.qp = {queue, &raw};
    REQUIRE(mlx5dv_init_obj(&objects, MLX5DV_OBJ_QP) == 0);
  }

  /// `words` follow the control segment of a signalled WQE, and fit its WQEBB.
  void write(std::uint8_t opcode, const std::vector<std::uint32_t>& words) {
    wqe = static_cast<std::uint32_t*>(raw.sq.buf) + 16 * posted;
    mlx5dv_set_ctrl_seg(reinterpret_cast<mlx5_wqe_ctrl_seg*>(wqe), posted++, opcode, 0, qpn,
                        MLX5_WQE_CTRL_CQ_UPDATE, static_cast<std::uint8_t>(1 + words.size() / 4), 0,
                        0);
    for (std::size_t i = 0; i < words.size(); ++i) wqe[4 + i] = htobe32(words[i]);
  }
  void record(int word = MLX5_SND_DBR) const {
    __atomic_store_n(raw.dbrec + word, htobe32(posted), __ATOMIC_RELEASE);
  }
  void ring() const {
    std::uint64_t first = 0;
    std::memcpy(&first, wqe, sizeof first);
    __atomic_store_n(static_cast<std::uint64_t*>(raw.bf.reg), first, __ATOMIC_RELEASE);
  }

  std::uint32_t qpn;
  mlx5dv_qp raw{};
  std::uint16_t posted = 0;
  std::uint32_t* wqe = nullptr;
};

/// Every command first takes the doorbells that have been rung.
bool has_completion(const Host& host, ibv_qp* queue) {
  state_of(queue);
  return host.poll_for(0ms).has_value();
}

TEST_SUITE_BEGIN("transports");

TEST_CASE("a datagram lands behind its GRH, and one that nobody takes is lost in silence") {
  Host near(1);
  Host far(2);
  ibv_qp* out = ready_ud(near);
  ibv_qp* in = ready_ud(far);
  ibv_ah_attr address = far.address;
  address.is_global = 1;
  address.grh.hop_limit = 9;
  REQUIRE(ibv_query_gid(far.context, 1, address.grh.sgid_index, &address.grh.dgid) == 0);
  const auto send = [&](std::uint32_t key, std::vector<ibv_sge> buffers) {
    ibv_send_wr request{};
    request.opcode = IBV_WR_SEND;
    request.wr.ud = {near.make_address(address), in->qp_num, key};
    return run(near, out, request, std::move(buffers));
  };
  CHECK(send(qkey, {near.buffer(0, 8)}) == IBV_WC_SUCCESS);
  post_receive(in, 1, {far.buffer(0, 140)});
  CHECK(send(qkey + 1, {near.buffer(0, 8)}) == IBV_WC_SUCCESS);
  CHECK(!far.poll_for(0ms));

  CHECK(send(0x80000000, {near.buffer(0, 60), near.buffer(60, 40)}) == IBV_WC_SUCCESS);
  ibv_wc received = far.await();
  CHECK(received.byte_len == 140);
  CHECK(received.src_qp == out->qp_num);
  CHECK(far.bytes(40, 100) == near.bytes(0, 100));
  CHECK(far.memory[far.roce ? 28 : 7] == 9);
  // It checks the IPv4 header's checksum too.
  ibv_ah_attr back{};
  REQUIRE(ibv_init_ah_from_wc(far.context, 1, &received, reinterpret_cast<ibv_grh*>(far.memory),
                              &back) == 0);
  CHECK(back.is_global == 1);
  CHECK(std::memcmp(&back.grh.dgid, &address.grh.dgid, sizeof back.grh.dgid) == 0);

  post_receive(in, 2, {far.buffer(0, 47)});
  CHECK(send(qkey, {near.buffer(0, 8)}) == IBV_WC_SUCCESS);
  CHECK(far.await().status == IBV_WC_LOC_LEN_ERR);
  CHECK(send(qkey, {near.buffer(0, 4097)}) == IBV_WC_LOC_LEN_ERR);
}

TEST_CASE("UC carries writes, and does not say that one was refused") {
  Host near(1);
  Host far(2);
  ibv_qp* out = near.make(IBV_QPT_UC);
  ibv_qp* in = far.make(IBV_QPT_UC);
  for (const auto& [queue, peer] : {std::pair{out, far.card(in)}, {in, near.card(out)}}) {
    const ibv_qp_attr attributes = attributes_for(peer);
    REQUIRE(move(queue, attributes, IBV_QPS_INIT, init_mask) == 0);
    CHECK(move(queue, attributes, IBV_QPS_RTR, rtr_mask) == EINVAL);
    REQUIRE(move(queue, attributes, IBV_QPS_RTR,
                 rtr_mask & ~(IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)) == 0);
    REQUIRE(move(queue, attributes, IBV_QPS_RTS, IBV_QP_STATE | IBV_QP_SQ_PSN) == 0);
  }
  CHECK(near.run(out, IBV_WR_RDMA_WRITE, far.region->rkey + 1) == IBV_WC_SUCCESS);
  CHECK(far.bytes(0, 8) != near.bytes(0, 8));
  CHECK(near.run(out, IBV_WR_RDMA_WRITE, far.region->rkey) == IBV_WC_SUCCESS);
  CHECK(far.bytes(0, 8) == near.bytes(0, 8));
}

TEST_CASE("queue pairs whose path MTUs differ fail only a message of several packets") {
  for (const auto& [opcode, status] : {std::pair{IBV_WR_RDMA_WRITE, IBV_WC_REM_INV_REQ_ERR},
                                       {IBV_WR_RDMA_READ, IBV_WC_BAD_RESP_ERR}}) {
    const Pair pair([](ibv_qp_attr& near, ibv_qp_attr& far) {
      near.path_mtu = IBV_MTU_1024;
      far.path_mtu = IBV_MTU_256;
    });
    post(pair.out, opcode, {pair.near.buffer(0, 256)}, pair.far.region->rkey);
    CHECK(pair.near.await().status == IBV_WC_SUCCESS);
    post(pair.out, opcode, {pair.near.buffer(0, 257)}, pair.far.region->rkey);
    CHECK(pair.near.await().status == status);
  }
}

TEST_CASE("an inline header goes in front of the buffers that follow it") {
  const Pair pair;
  post_receive(pair.in, 1, {pair.far.buffer(0, 64)});
  RawQueue queue(pair.out);
  queue.write(MLX5_OPCODE_SEND,
              {MLX5_INLINE_SEG | 3, 0x01020300, 0, 0, 20, pair.near.region->lkey, 0, iova});
  queue.record();
  queue.ring();
  CHECK(pair.far.await().byte_len == 23);
  CHECK(pair.far.bytes(0, 3) == std::vector<std::uint8_t>{1, 2, 3});
  CHECK(pair.far.bytes(3, 20) == pair.near.bytes(0, 20));
}

TEST_CASE("a WAIT holds its queue until the other CQ has that entry") {
  const Pair pair;
  mlx5dv_cq watched{};
  mlx5dv_obj objects{};
  objects.cq = {pair.far.cq, &watched};
  REQUIRE(mlx5dv_init_obj(&objects, MLX5DV_OBJ_CQ) == 0);
  RawQueue queue(pair.out);
  queue.write(0x0f, {0, 0, 1, watched.cqn});
  queue.record();
  queue.ring();
  for (int written = 0; written < 2; ++written) {
    CHECK(!has_completion(pair.near, pair.out));
    CHECK(pair.far.run(pair.in, IBV_WR_RDMA_WRITE, pair.near.region->rkey) == IBV_WC_SUCCESS);
  }
  CHECK(pair.near.await().status == IBV_WC_SUCCESS);
}

TEST_CASE("a memory window grants its own range until it is invalidated") {
  const Pair pair;
  ibv_mw* window = ibv_alloc_mw(pair.far.domain, IBV_MW_TYPE_2);
  REQUIRE(window != nullptr);
  const std::uint32_t key = ibv_inc_rkey(window->rkey);
  ibv_send_wr bind{};
  bind.opcode = IBV_WR_BIND_MW;
  bind.bind_mw = {window, key, {pair.far.region, iova + 64, 16, IBV_ACCESS_REMOTE_WRITE}};
  REQUIRE(run(pair.far, pair.in, bind) == IBV_WC_SUCCESS);
  CHECK(pair.near.run(pair.out, IBV_WR_RDMA_WRITE, key, 72) == IBV_WC_SUCCESS);
  CHECK(pair.far.bytes(72, 8) == pair.near.bytes(0, 8));
  SUBCASE("bound twice") { CHECK(run(pair.far, pair.in, bind) == IBV_WC_MW_BIND_ERR); }
  SUBCASE("past its end") {
    CHECK(pair.near.run(pair.out, IBV_WR_RDMA_WRITE, key, 73) == IBV_WC_REM_ACCESS_ERR);
  }
  SUBCASE("without the right") {
    CHECK(pair.near.run(pair.out, IBV_WR_RDMA_READ, key, 64) == IBV_WC_REM_ACCESS_ERR);
  }
  SUBCASE("invalidated by a send") {
    post_receive(pair.in, 1, {pair.far.buffer(0, 8)});
    ibv_send_wr send{};
    send.opcode = IBV_WR_SEND_WITH_INV;
    send.invalidate_rkey = key;
    CHECK(run(pair.near, pair.out, send) == IBV_WC_SUCCESS);
    CHECK(pair.far.await().invalidated_rkey == key);
    CHECK(pair.near.run(pair.out, IBV_WR_RDMA_WRITE, key, 64) == IBV_WC_REM_ACCESS_ERR);
  }
  CHECK(ibv_dealloc_mw(window) == 0);
}

TEST_CASE("a region keeps its key when it is registered anew, and device memory takes writes") {
  const Pair pair;
  ibv_alloc_dm_attr wanted{64, 0, 0};
  ibv_dm* memory = ibv_alloc_dm(pair.far.context, &wanted);
  REQUIRE(memory != nullptr);
  CHECK(ibv_reg_dm_mr(pair.far.domain, memory, 0, 64, all_access) == nullptr);
  ibv_mr* region =
      ibv_reg_dm_mr(pair.far.domain, memory, 8, 56, all_access | IBV_ACCESS_ZERO_BASED);
  ibv_send_wr write{};
  write.opcode = IBV_WR_RDMA_WRITE;
  write.wr.rdma = {8, region->rkey};
  CHECK(run(pair.near, pair.out, write, {pair.near.buffer(0, 8)}) == IBV_WC_SUCCESS);
  std::vector<std::uint8_t> landed(8);
  CHECK(ibv_memcpy_from_dm(landed.data(), memory, 16, 8) == 0);
  CHECK(landed == pair.near.bytes(0, 8));
  CHECK(ibv_free_dm(memory) == EBUSY);
  CHECK((ibv_dereg_mr(region) == 0 && ibv_free_dm(memory) == 0));

  const std::uint32_t key = pair.far.region->rkey;
  REQUIRE(ibv_rereg_mr(pair.far.region, IBV_REREG_MR_CHANGE_ACCESS, nullptr, nullptr, 0,
                       IBV_ACCESS_REMOTE_READ) == 0);
  CHECK(pair.near.run(pair.out, IBV_WR_RDMA_READ, key) == IBV_WC_SUCCESS);
  CHECK(pair.near.run(pair.out, IBV_WR_RDMA_WRITE, key) == IBV_WC_REM_ACCESS_ERR);
}

TEST_SUITE_END();

TEST_CASE("a doorbell starts no queue of another register, and needs the send record") {
  const Pair pair;
  Host host;
  ibv_qp* one = host.make_rc();
  ibv_qp* other = host.make_rc();
  connect(one, attributes_for(host.card(other)));
  connect(other, attributes_for(host.card(one)));
  std::array queues{RawQueue(one), RawQueue(other)};
  const auto page_of = [](const RawQueue& queue) {
    return reinterpret_cast<std::uintptr_t>(queue.raw.bf.reg) / 4096;
  };
  REQUIRE(page_of(queues[0]) == page_of(queues[1]));
  for (RawQueue& queue : queues) {
    queue.write(MLX5_OPCODE_NOP, {});
    queue.record();
    queue.ring();
    CHECK(host.await().status == IBV_WC_SUCCESS);
    queue.write(MLX5_OPCODE_NOP, {});
  }
  queues[1].record();
  queues[0].record();
  queues[0].ring();
  CHECK(host.await().qp_num == one->qp_num);
  CHECK(!has_completion(host, other));

  RawQueue mistaken(pair.out);
  mistaken.write(MLX5_OPCODE_SEND, {});
  mistaken.record(MLX5_RCV_DBR);
  mistaken.ring();
  CHECK(!has_completion(pair.near, pair.out));
}

#ifdef __x86_64__
TEST_CASE("a GPU's driver takes a UAR page as I/O memory, and no other page") {
  CHECK(holds_with(nullptr, nullptr, [] {
    const Host host;
    using Lookup = int (*)(const char*, void*, int, std::uint64_t, void*);
    const auto look_up =
        reinterpret_cast<Lookup>(dlsym(dlopen(GPU_DRIVER, RTLD_NOW), "cuGetProcAddress_v2"));
    int (*pin)(void*, std::size_t, unsigned) = nullptr;
    look_up("cuMemHostRegister", &pin, 13000, 0, nullptr);
    constexpr unsigned io_memory = 0x04;
    return pin(mlx5dv_devx_alloc_uar(host.context, MLX5DV_UAR_ALLOC_TYPE_BF)->reg_addr, 8,
               io_memory) == 0 &&
           pin(host.memory, 8, io_memory) != 0;
  }));
}
#endif

TEST_CASE("the mmap system call itself gives the UAR page") {
  const Pair pair;
  mlx5dv_devx_uar* uar = mlx5dv_devx_alloc_uar(pair.near.context, MLX5DV_UAR_ALLOC_TYPE_BF);
  REQUIRE(uar != nullptr);
  auto* page = reinterpret_cast<char*>(syscall(SYS_mmap, nullptr, 4096, PROT_READ, MAP_SHARED,
                                               pair.near.context->cmd_fd, uar->mmap_off));
  REQUIRE(page != MAP_FAILED);
  static_cast<char*>(uar->base_addr)[0] = 7;
  CHECK(page[0] == 7);
  munmap(page, 4096);
  mlx5dv_devx_free_uar(uar);
}

TEST_CASE(
    "queries give the rounded sizes, a CQ is resized with its entries, and an SRQ tells of its "
    "limit") {
  Host host;
  ibv_qp_init_attr wanted{nullptr, host.cq, host.cq, nullptr, {1, 5, 1, 3, 0}, IBV_QPT_RC, 0};
  ibv_qp* sized = ibv_create_qp(host.domain, &wanted);
  ibv_qp_attr attributes{};
  REQUIRE(ibv_query_qp(sized, &attributes, IBV_QP_CAP, &wanted) == 0);
  CHECK((attributes.cap.max_recv_wr == 8 && attributes.cap.max_recv_sge == 4));
  CHECK(ibv_destroy_qp(sized) == 0);

  ibv_qp* queue = host.make_rc(/*shared_receives=*/true);
  connect(queue, attributes_for(host.card(queue)));
  for (std::uint64_t id = 1; id <= 2; ++id) post_receive(queue, id, {host.buffer(64, 8)});
  ibv_srq_attr limit{0, 0, 2};
  REQUIRE(ibv_modify_srq(host.srq, &limit, IBV_SRQ_LIMIT) == 0);
  post(queue, IBV_WR_SEND, {host.buffer(0, 8)});
  CHECK(host.next_event() == IBV_EVENT_SRQ_LIMIT_REACHED);
  CHECK(ibv_resize_cq(host.cq, 1) == EINVAL);
  REQUIRE(ibv_resize_cq(host.cq, 7) == 0);
  CHECK(host.await().wr_id == 1);
  CHECK(host.await().opcode == IBV_WC_SEND);
  CHECK(host.run(queue, IBV_WR_RDMA_WRITE, host.region->rkey) == IBV_WC_SUCCESS);
}

TEST_CASE("the simulator's faults strike the process that they are for") {
  const auto second_write = [](const char* fault, ibv_wc_status status) {
    return holds_with("BELFRY_VNIC_FAULT", fault, [&] {
      setenv("BELFRY_RANK", "3", 1);
      const Pair pair;
      const auto write = [&] {
        return pair.near.run(pair.out, IBV_WR_RDMA_WRITE, pair.far.region->rkey);
      };
      return write() == IBV_WC_SUCCESS && write() == status &&
             (status != IBV_WC_RETRY_EXC_ERR || pair.near.next_event() == IBV_EVENT_PORT_ERR);
    });
  };
  CHECK(second_write("link-down:pe=3:wqe=2", IBV_WC_RETRY_EXC_ERR));
  CHECK(second_write("link-down:pe=2:wqe=2,stall:1ms", IBV_WC_SUCCESS));
  CHECK(second_write("error:wqe=2:remote-operation", IBV_WC_REM_OP_ERR));
  CHECK(!second_write("kill:wqe=2", IBV_WC_SUCCESS));
}

TEST_CASE("an empty message is sent again under a fault or adaptive routing") {
  for (const auto& [variable, value] :
       {std::pair{"BELFRY_VNIC_FAULT", "delay:1us"}, {"BELFRY_VNIC_ADAPTIVE_ROUTING", "on"}}) {
    CHECK(holds_with(variable, value, [] {
      const Pair pair;
      for (std::uint64_t id = 0; id < 8; ++id) {
        post(pair.out, IBV_WR_RDMA_WRITE_WITH_IMM, {});
        if (pair.near.poll_for(3ms)) return false;
        post_receive(pair.in, id, {});
        const ibv_wc received = pair.far.await();
        if (pair.near.await().status != IBV_WC_SUCCESS || received.wr_id != id ||
            received.byte_len != 0)
          return false;
      }
      return true;
    }));
  }
}

}  // namespace
}  // namespace belfry::test::transports_test
