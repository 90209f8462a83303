// Queues made by firmware commands and driven by our own builder, as a GPU's are.
#include <endian.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cstring>

#include <belfry/detail/queue/build.hpp>

#include "tests/vnic/rig.hpp"

namespace belfry::test::devx_test {
namespace {

using namespace std::chrono_literals;
namespace mlx5 = hal::mlx5;

/// A command or reply. No field that is used here crosses a 32-bit word.
struct Box {
  Box& set(unsigned bit, unsigned width, std::uint32_t value) {
    words.at(bit / 32) |= htobe32(value << (32 - bit % 32 - width));
    return *this;
  }
  [[nodiscard]] std::uint32_t get(unsigned bit, unsigned width) const {
    return be32toh(words.at(bit / 32)) << bit % 32 >> (32 - width);
  }
  std::array<std::uint32_t, 68> words{};
};

constexpr unsigned qpc = 0xc0;
constexpr unsigned path = 0x180;

/// A queue of 16 WQEBBs with a collapsed CQ, in the second half of a host's memory.
class DevxQueue {
 public:
  DevxQueue(Host& host, bool dci)
      : host_(&host),
        base_(host.memory + Host::memory_bytes / 2),
        uar_(mlx5dv_devx_alloc_uar(host.context, MLX5DV_UAR_ALLOC_TYPE_NC)) {
    std::memset(base_, 0, 8192);
    std::memset(base_ + cq_offset, 0xff, 1024);
    umem = mlx5dv_devx_umem_reg(host.context, base_, 8192, IBV_ACCESS_LOCAL_WRITE);
    REQUIRE((umem != nullptr && uar_ != nullptr));
    std::uint32_t event_queue = 0;
    REQUIRE(mlx5dv_devx_query_eqn(host.context, 0, &event_queue) == 0);
    Box in;
    in.set(0, 16, 0x400)
        .set(0x8b, 1, 1)
        .set(0x8e, 1, 1)
        .set(0xa0, 32, umem->umem_id)
        .set(0xe3, 5, 4);
    in.set(0xe8, 24, uar_->page_id).set(0x138, 8, event_queue).set(0x260, 32, record_offset + 64);
    in.set(0x2a0, 32, cq_offset).set(0x2c0, 32, umem->umem_id);
    cq = create(in);
    cq_command = in;

    mlx5dv_pd domain{};
    mlx5dv_obj objects{};
    objects.pd = {host.domain, &domain};
    REQUIRE(mlx5dv_init_obj(&objects, MLX5DV_OBJ_PD) == 0);
    in = {};
    in.set(0, 16, 0x500).set(qpc + 0x8, 8, dci ? 5 : 0).set(qpc + 0x28, 24, domain.pdn);
    in.set(qpc + 0x51, 4, 4)
        .set(qpc + 0x68, 24, uar_->page_id)
        .set(qpc + 0x3e8, 24, reply.get(0x48, 24));
    in.set(qpc + 0x520, 32, record_offset)
        .set(qpc + 0x565, 3, 3)
        .set(qpc + 0x720, 32, umem->umem_id)
        .set(0x840, 32, umem->umem_id);
    qp_ = create(in);
    pair_.ring = reinterpret_cast<mlx5::Segment*>(base_);
    pair_.qpn = reply.get(0x48, 24);
    pair_.depth = 16;
  }

  ~DevxQueue() {
    CHECK(mlx5dv_devx_obj_destroy(qp_) == 0);
    CHECK(mlx5dv_devx_obj_destroy(cq) == 0);
    CHECK(mlx5dv_devx_umem_dereg(umem) == 0);
    mlx5dv_devx_free_uar(uar_);
  }
  DevxQueue(const DevxQueue&) = delete;
  DevxQueue& operator=(const DevxQueue&) = delete;

  [[nodiscard]] Card card() const { return {host_->address, pair_.qpn, host_->region->rkey}; }

  int modify(std::uint32_t opcode, Box in) {
    in.set(0, 16, opcode).set(0x48, 24, pair_.qpn);
    return mlx5dv_devx_obj_modify(qp_, &in, sizeof in, &reply, sizeof reply);
  }

  [[nodiscard]] mlx5_wqe_av vector_to(const Card& peer) const {
    mlx5dv_ah exposed{};
    mlx5dv_obj objects{};
    objects.ah = {host_->make_address(peer.address), &exposed};
    REQUIRE(mlx5dv_init_obj(&objects, MLX5DV_OBJ_AH) == 0);
    return *exposed.av;
  }

  /// The atomic mode counts only if `optional_fields` has its bit.
  void connect(const Card& peer, std::uint32_t optional_fields = 0) {
    REQUIRE(modify(0x502, Box().set(path + 0x128, 8, 1).set(qpc + 0x13, 2, 3)) == 0);
    Box in;
    in.set(qpc + 0x40, 3, IBV_MTU_1024)
        .set(qpc + 0x43, 5, 30)
        .set(qpc + 0xa8, 24, peer.qpn)
        .set(qpc + 0x4a8, 24, 77);
    in.set(0x80, 32, optional_fields).set(qpc + 0x48c, 4, 3).set(qpc + 0x492, 1, 1);
    in.set(path + 0x30, 16, peer.address.dlid).set(path + 0x48, 8, peer.address.grh.sgid_index);
    const mlx5_wqe_av vector = vector_to(peer);
    for (unsigned i = 0; i < 16; ++i) in.set(path + 0x80 + 8 * i, 8, vector.rgid[i]);
    for (unsigned i = 0; i < 6; ++i) in.set(path + 0x130 + 8 * i, 8, vector.rmac[i]);
    REQUIRE(modify(0x503, in) == 0);
    REQUIRE(modify(0x504, Box().set(qpc + 0x3c8, 24, 77)) == 0);
  }

  template <class Body>
  void record(const detail::Destination& to, const Body& body) {
    detail::build_wqe(pair_, wqebb_, true, to, body);
    last_ = wqebb_;
    wqebb_ += (detail::wqe_segments(to, body) + 3) / 4;
    __atomic_store_n(reinterpret_cast<std::uint32_t*>(base_ + record_offset) + 1, htobe32(wqebb_),
                     __ATOMIC_RELEASE);
  }

  void ring() const {
    __atomic_store_n(static_cast<std::uint64_t*>(uar_->reg_addr),
                     htobe64(std::uint64_t{wqebb_} << 40 | pair_.qpn << 8), __ATOMIC_RELEASE);
  }

  /// As a DC initiator names a peer.
  [[nodiscard]] mlx5::AddressVector dc_vector_to(const Card& peer) const {
    mlx5_wqe_av raw = vector_to(peer);
    raw.key.dc_key = htobe64(dc_key);
    raw.dqp_dct = htobe32(peer.qpn | (host_->roce ? std::uint32_t{MLX5_EXTENDED_UD_AV} : 0));
    return std::bit_cast<mlx5::AddressVector>(raw);
  }

  [[nodiscard]] std::uint8_t syndrome() const {
    return __atomic_load_n(&reinterpret_cast<mlx5::Cqe*>(base_ + cq_offset)->syndrome,
                           __ATOMIC_ACQUIRE);
  }

  [[nodiscard]] bool has_succeeded() const {
    const std::uint32_t tail = be32toh(
        __atomic_load_n(&reinterpret_cast<mlx5::Cqe*>(base_ + cq_offset)->tail, __ATOMIC_ACQUIRE));
    return tail >> 16 == last_ && (tail & 0xf0) == 0;
  }

  Box reply;
  Box cq_command;
  mlx5dv_devx_umem* umem;
  mlx5dv_devx_obj* cq;

 private:
  static constexpr std::uint32_t cq_offset = 4096;
  static constexpr std::uint32_t record_offset = 2048;

  mlx5dv_devx_obj* create(const Box& in) {
    mlx5dv_devx_obj* object =
        mlx5dv_devx_obj_create(host_->context, &in, sizeof in, &reply, sizeof reply);
    REQUIRE(object != nullptr);
    return object;
  }

  Host* host_;
  std::uint8_t* base_;
  mlx5dv_devx_uar* uar_;
  mlx5dv_devx_obj* qp_;
  hal::QueuePair pair_{};
  std::uint32_t wqebb_ = 0;
  std::uint32_t last_ = 0;
};

TEST_CASE("the capabilities offer DC, masked atomics and replies in host order") {
  const Host host;
  const auto query = [&](std::uint32_t group) {
    const Box in = Box().set(0, 16, 0x100).set(0x30, 16, group);
    Box out;
    REQUIRE(mlx5dv_devx_general_cmd(host.context, &in, 16, &out, sizeof out) == 0);
    return out;
  };
  CHECK(query(1).get(0x80 + 0x1c3, 5) == 30);
  CHECK(query(1).get(0x80 + 0x21a, 1) == 1);
  CHECK(query(7).get(0x80 + 0x40, 2) == 1);
  CHECK(query(7).get(0x80 + 0x90, 16) == 0xf);
  CHECK(query(7).get(0x80 + 0xd0, 16) == 12);
}

TEST_CASE(
    "a DEVX queue does masked atomics in another process, but only once its doorbell is rung") {
  for (const bool dci : {false, true}) {
    CAPTURE(dci);
    Host host;
    DevxQueue queue(host, dci);
    const Remote remote(queue.card());
    const Card& peer = dci ? remote.dc : remote.rc;
    queue.connect(peer);
    const mlx5::AddressVector vector = queue.dc_vector_to(peer);
    const detail::Destination to{{iova, mlx5::Be32(peer.key)},
                                 &vector,
                                 !dci        ? 0U
                                 : host.roce ? 3U
                                             : 1U};
    const detail::NicAddress reply{iova, mlx5::Be32(host.region->lkey)};

    queue.record(to, detail::ValueBody{0xf0f0, 4});
    CHECK(!host.poll_for(20ms));
    CHECK(!queue.has_succeeded());
    for (int i = 0; i < 2; ++i) {
      queue.record(to,
                   detail::AtomicBody<std::uint32_t>(detail::AtomicOp::bit_xor, 0xff00, 0, reply));
    }
    queue.ring();
    REQUIRE(eventually([&] { return queue.has_succeeded(); }));
    CHECK(host.bytes(0, 4) == std::vector<std::uint8_t>{0, 0, 0x0f, 0xf0});
  }
}

TEST_CASE("masked atomics need the responder's atomic mode, which counts only with its mask bit") {
  for (const std::uint32_t mask : {0, 4}) {
    Host host;
    DevxQueue queue(host, false);
    queue.connect(queue.card(), mask);
    queue.record({{iova, mlx5::Be32(host.region->rkey)}, nullptr, 0},
                 detail::AtomicBody<std::uint32_t>(detail::AtomicOp::add, 1, 0,
                                                   {iova + 8, mlx5::Be32(host.region->lkey)}));
    queue.ring();
    CHECK(eventually([&] {
      return mask != 0 ? queue.has_succeeded()
                       : queue.syndrome() == MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR;
    }));
  }
}

TEST_CASE("a ring must start at a page of its umem") {
  Host host;
  const DevxQueue queue(host, false);
  Box in = queue.cq_command;
  Box reply;
  in.set(0x2a0, 32, 64);
  CHECK(mlx5dv_devx_obj_create(host.context, &in, sizeof in, &reply, sizeof reply) == nullptr);
  CHECK(reply.get(0, 8) == 0x03);
}

TEST_CASE("the firmware refuses a step out of order, and a umem or CQ that is in use") {
  Host host;
  DevxQueue queue(host, false);
  CHECK(queue.modify(0x504, {}) == EREMOTEIO);
  CHECK(queue.reply.get(0, 8) == 0x09);
  CHECK(queue.modify(0x502, Box().set(path + 0x128, 8, 2).set(qpc + 0x13, 2, 3)) == EREMOTEIO);
  CHECK(queue.reply.get(0, 8) == 0x03);
  CHECK(queue.modify(0x502, Box().set(path + 0x128, 8, 1)) == EREMOTEIO);  // No pm_state.
  CHECK(mlx5dv_devx_umem_dereg(queue.umem) == EBUSY);
  CHECK(mlx5dv_devx_obj_destroy(queue.cq) == EBUSY);
}

}  // namespace
}  // namespace belfry::test::devx_test
