#include <fmt/core.h>
#include <infiniband/mlx5dv.h>

#include <utility>
#include <vector>

#include "hal/nic/mlx5/ring_domain.hpp"
#include "hal/nic/mlx5/rings.hpp"

namespace belfry::hal::mlx5 {
namespace {

class VerbsQueues final : public QueueSet {
 public:
  VerbsQueues(const Card& card, const QueueRequest& request)
      : card_(&card),
        domain_(card.port, request.poster, request.count,
                2 * round_up(std::size_t{request.depth} * wqebb_bytes, page_bytes())) {
    std::uint32_t granted = request.depth;
    while (queues_.size() < request.count) {
      Queue queue = make(request, granted);
      // Ring and CQ must be equally deep, and libmlx5 has the last word on the ring.
      if (std::exchange(granted, queue.pair.depth) != queue.pair.depth) continue;
      card.port.initialize(*queue.handle, Access::all());
      queues_.push_back(std::move(queue));
    }
  }

  [[nodiscard]] QueuePair pair(std::uint32_t index) const override {
    return queues_.at(index).pair;
  }

  void connect(std::uint32_t index, int peer, std::uint32_t peer_number) override {
    card_->port.connect(*queues_.at(index).handle, card_->peers.connection(peer, peer_number));
  }

 private:
  struct Queue {
    rdma::Owned<ibv_cq> completions;
    rdma::Owned<ibv_qp> handle;
    QueuePair pair{};
  };

  [[nodiscard]] Queue make(const QueueRequest& request, std::uint32_t completions) const {
    Queue queue;
    queue.completions = domain_.make_completions(completions, queue.pair);

    ibv_qp_init_attr_ex attributes{};
    attributes.qp_type = IBV_QPT_RC;
    attributes.send_cq = attributes.recv_cq = queue.completions.get();
    attributes.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    attributes.pd = domain_.get();
    // libmlx5 sizes the ring for the longest of these, which takes one WQEBB.
    attributes.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ |
                                IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
                                IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
    attributes.cap.max_send_wr = request.depth;
    attributes.cap.max_send_sge = 1;
    mlx5dv_qp_init_attr kind{};
    kind.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS;
    kind.create_flags = MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE;
    const std::string action = fmt::format(
        "create {} queue pairs of {} WQEBBs (--queue-depth, --context-queues and "
        "--transport decide these)",
        request.count, request.depth);
    queue.handle = domain_.own(mlx5dv_create_qp(card_->port.context(), &attributes, &kind), action);

    mlx5dv_qp inside{};
    mlx5dv_obj object{};
    object.qp = {queue.handle.get(), &inside};
    rdma::check(mlx5dv_init_obj(&object, MLX5DV_OBJ_QP), "look into a queue pair");
    queue.pair.ring = static_cast<Segment*>(inside.sq.buf);
    queue.pair.dbrec = inside.dbrec + MLX5_SND_DBR;
    queue.pair.doorbell = static_cast<std::uint64_t*>(inside.bf.reg);
    queue.pair.qpn = queue.handle->qp_num;
    queue.pair.depth = inside.sq.wqe_cnt;
    queue.pair.nic_scope = Scope::system;
    queue.pair.shares_doorbell = true;  // libmlx5 has 16 registers for all its queue pairs.
    return queue;
  }

  const Card* card_;
  RingDomain domain_;
  std::vector<Queue> queues_;
};

}  // namespace

std::unique_ptr<QueueSet> make_verbs_queues(const Card& card, const QueueRequest& request) {
  return std::make_unique<VerbsQueues>(card, request);
}

}  // namespace belfry::hal::mlx5
