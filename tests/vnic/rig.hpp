// Ordinary verbs set-up, for tests that run under `belfry vnic`.
#pragma once

#include <doctest/doctest.h>
#include <infiniband/mlx5dv.h>
#include <infiniband/verbs.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace belfry::test {

constexpr int all_access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ |
                           IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;
constexpr int init_mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
constexpr int rtr_mask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                         IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
constexpr int rts_mask = IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                         IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC;
constexpr std::uint64_t dc_key = 0xa1a2a3a4a5a6a7a8;
/// What WQEs call the first byte of every Host's memory.
constexpr std::uint64_t iova = 0x10000000;

/// What a peer needs to know.
struct Card {
  ibv_ah_attr address;
  std::uint32_t qpn;
  std::uint32_t key;
};

/// A context with a domain, a CQ and seeded, registered memory. It destroys the queues that it
/// made.
class Host {
 public:
  explicit Host(std::uint32_t seed = 1);
  ~Host();
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  ibv_qp* make_rc(bool shared_receives = false) { return make(IBV_QPT_RC, shared_receives); }
  ibv_qp* make(ibv_qp_type type, bool shared_receives = false);
  // These two are ready for use.
  ibv_qp* make_dci();
  ibv_qp* make_dct();
  ibv_ah* make_address(ibv_ah_attr attributes);
  [[nodiscard]] Card card(const ibv_qp* queue) const {
    return {address, queue->qp_num, region->rkey};
  }

  [[nodiscard]] ibv_sge buffer(std::uint32_t offset, std::uint32_t bytes) const {
    return {iova + offset, bytes, region->lkey};
  }
  [[nodiscard]] std::vector<std::uint8_t> bytes(std::size_t offset, std::size_t count) const {
    return {memory + offset, memory + offset + count};
  }

  /// Fails the test if none comes.
  [[nodiscard]] ibv_wc await() const;
  [[nodiscard]] std::optional<ibv_wc> poll_for(std::chrono::milliseconds limit) const;
  /// Posts a signalled request for 8 bytes and gives its status.
  [[nodiscard]] ibv_wc_status run(ibv_qp* queue, ibv_wr_opcode opcode, std::uint32_t key,
                                  std::uint32_t offset = 0) const;
  [[nodiscard]] ibv_event_type next_event() const;

  static constexpr std::size_t memory_bytes = 1 << 20;
  ibv_context* context;
  bool roce;
  ibv_ah_attr address{};
  ibv_pd* domain;
  ibv_comp_channel* channel;
  ibv_cq* cq;
  ibv_srq* srq;
  std::uint8_t* memory;
  ibv_mr* region;

 private:
  ibv_qp* make_dc(mlx5dv_dc_type type);

  std::vector<ibv_qp*> queues_;
  std::vector<ibv_ah*> addresses_;
};

ibv_context* open_device();
/// All that the three steps to RTS need. Packets that nobody takes fail in a few milliseconds.
ibv_qp_attr attributes_for(const Card& peer);
/// Gives errno.
int move(ibv_qp* queue, ibv_qp_attr attributes, ibv_qp_state state, int mask);
void connect(ibv_qp* queue, const ibv_qp_attr& attributes);
ibv_qp_state state_of(ibv_qp* queue);
/// Signalled. The immediate is 0x01020304; atomics add 5, or swap 9 for 5.
void post(ibv_qp* queue, ibv_wr_opcode opcode, std::vector<ibv_sge> buffers, std::uint32_t key = 0,
          std::uint32_t offset = 0, unsigned flags = 0);
void post_receive(ibv_qp* queue, std::uint64_t id, std::vector<ibv_sge> buffers);
/// Gives whether it came true within 20 s.
bool eventually(const std::function<bool()>& condition);

/// Two hosts of this process, with an RC queue pair between them.
struct Pair {
  /// `change` edits the attributes of the two ends.
  explicit Pair(const std::function<void(ibv_qp_attr& near, ibv_qp_attr& far)>& change = {});

  Host near{1};
  Host far{2};
  ibv_qp* out = near.make_rc();
  ibv_qp* in = far.make_rc();
};

/// A Host in a process of its own, which only answers, until it is killed.
class Remote {
 public:
  /// `variable`, if any, is set to `value` in that process.
  Remote(const Card& peer, const char* variable = nullptr, const char* value = nullptr);
  ~Remote() { kill(); }
  Remote(const Remote&) = delete;
  Remote& operator=(const Remote&) = delete;

  void kill();

  Card rc{};  ///< It has a receive posted for all its memory.
  Card dc{};

 private:
  int process_;
};

/// Runs `body` in a process whose device has that variable set, and gives whether it gave true.
bool holds_with(const char* variable, const char* value, const std::function<bool()>& body);

}  // namespace belfry::test
