// libmlx5 stores to a queue's memory as it makes one, shares doorbell registers out as it likes,
// and gives a DC initiator no atomic mode. So kernels' queues and DC initiators are made by
// firmware commands instead.
#include <endian.h>
#include <fmt/core.h>
#include <infiniband/mlx5dv.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include <belfry/hal/base/error.hpp>

#include "hal/nic/mlx5/gpu_memory.hpp"
#include "hal/nic/mlx5/queue_commands.hpp"
#include "hal/nic/mlx5/rings.hpp"
#include "hal/nic/soft/cqe_writer.hpp"

namespace belfry::hal::mlx5 {
namespace devx {
namespace {

constexpr std::size_t dbrec_bytes = 64;

unsigned log2_of(unsigned value) { return std::bit_width(value) - 1; }

Command command_for(Order order) {
  Command command;
  command.set(command_opcode, static_cast<std::uint16_t>(order));
  if (order != Order::create_cq) command.set(pm_state, migrated);
  return command;
}

[[noreturn]] void refused(const Command& command, const Reply& reply, int error) {
  throw Error(fmt::format(
      "cannot make a queue: firmware command {:#x} failed with status {:#x} and syndrome {:#x} "
      "({}); try --ring-memory host, fewer --context-queues, or --nic verbs",
      command.get(command_opcode), reply.get(reply_status), reply.get(reply_syndrome),
      std::strerror(error)));
}

std::uint32_t number_of(ibv_pd* domain) {
  mlx5dv_pd inside{};
  mlx5dv_obj object{};
  object.pd = {domain, &inside};
  rdma::check(mlx5dv_init_obj(&object, MLX5DV_OBJ_PD), "look into a protection domain");
  return inside.pdn;
}

/// Switches hash the UDP source port to choose among equal paths. RoCE v2 keeps to the top quarter.
unsigned source_port_for(std::uint32_t own, std::uint32_t peer) {
  constexpr std::uint32_t mixer = 0x9e3779b1;
  return 0xc000 | (own * mixer + peer) * mixer >> 18;
}

/// One allocation holds all the rings, then all the CQs, and then two records for each queue.
class Queues final : public QueueSet {
 public:
  Queues(const Card& card, DoorbellRegisters& registers, const QueueRequest& request)
      : card_(&card),
        request_(request),
        dc_(request.type == QueueType::dci),
        ring_bytes_(round_up(std::size_t{request.depth} * wqebb_bytes, page_bytes())),
        memory_(request.poster, request.in_gpu, 2 * (ring_bytes_ + dbrec_bytes) * request.count),
        umem_(register_umem(card.port, memory_.owner(), memory_.bytes())) {
    static_assert(sizeof(Cqe) == wqebb_bytes, "a CQ is as long as its ring");
    rdma::check(mlx5dv_devx_query_eqn(card.port.context(), 0, &event_queue_),
                "find an event queue");
    while (queues_.size() < request.count) {
      const std::size_t index = queues_.size();
      Queue& queue = queues_.emplace_back();
      // A host thread is a wave by itself.
      queue.doorbell = request.poster.calls != nullptr ? registers.own() : registers.shared();
      make_pair(queue, index, make_completions(queue, index));
      initialize(queue);
      if (dc_) start_initiator(queue);
    }
  }

  [[nodiscard]] QueuePair pair(std::uint32_t index) const override {
    return queues_.at(index).pair;
  }

  void connect(std::uint32_t index, int peer, std::uint32_t peer_number) override {
    const Queue& queue = queues_.at(index);
    const rdma::Path& path = card_->port.path();
    const rdma::RcPeer other = card_->peers.connection(peer, peer_number);
    const unsigned reads = std::min(card_->port.reads_in_flight(), other.reads_in_flight);
    // A context's queues are in the order of their peers, so this varies with both.
    const unsigned turn = index / card_->peers.size() + peer;
    Command command = to_receive(std::min(path.endpoint.mtu, other.endpoint.mtu), turn);
    command.set(opt_param_mask, optional_remote_access);
    command.set(rre_rwe_rae, all_remote_access);
    command.set(remote_qpn, peer_number);
    command.set(log_rra_max, log2_of(reads));
    command.set(min_rnr_nak, rdma::rnr_timer);

    const mlx5_wqe_av route = card_->peers.route(peer);
    // On RoCE v2 an address vector has the UDP source port in place of the LID.
    const bool spreads = path.endpoint.type == rdma::GidType::roce_v2 && path.traffic.spread_paths;
    command.set(path.roce() ? udp_sport : rlid,
                spreads ? source_port_for(queue.pair.qpn, peer_number) : be16toh(route.rlid));
    if (path.roce()) {
      command.set_bytes(rmac, route.rmac);
      command.set(dscp, path.traffic.traffic_class >> 2);
    }
    if (rdma::is_global(path.endpoint, other.endpoint)) {
      command.set(grh, path.roce() ? 0 : 1);
      command.set(src_addr_index, path.gid_index);
      command.set(hop_limit, route.hop_limit);
      command.set(tclass, path.traffic.traffic_class);
      command.set_bytes(rgid_rip, route.rgid);
    }
    modify(queue, command);
    start_sending(queue, reads);
  }

 private:
  using Object = std::unique_ptr<mlx5dv_devx_obj, int (*)(mlx5dv_devx_obj*)>;

  /// Each part is destroyed before those above it.
  struct Queue {
    DoorbellRegisters::Register doorbell{};
    Object completions{nullptr, mlx5dv_devx_obj_destroy};
    Object handle{nullptr, mlx5dv_devx_obj_destroy};
    QueuePair pair{};
  };

  [[nodiscard]] std::size_t dbrecs_at(std::size_t index) const {
    return 2 * (ring_bytes_ * request_.count + dbrec_bytes * index);
  }

  Reply create(Object& object, Command command) const {
    Reply reply;
    object.reset(mlx5dv_devx_obj_create(card_->port.context(), command.data(), Command::size(),
                                        reply.data(), Reply::size()));
    if (!object) refused(command, reply, errno);
    return reply;
  }

  /// Gives the CQ's number.
  std::uint32_t make_completions(Queue& queue, std::size_t index) const {
    const std::size_t entries_at = (request_.count + index) * ring_bytes_;
    const std::size_t dbrec_at = dbrecs_at(index) + dbrec_bytes;
    queue.pair.completions = reinterpret_cast<Cqe*>(memory_.data() + entries_at);
    queue.pair.cq_dbrec = reinterpret_cast<std::uint32_t*>(memory_.data() + dbrec_at);
    write_unwritten(memory_.owner(), {queue.pair.completions, request_.depth});

    Command command = command_for(Order::create_cq);
    command.set(log_cq_size, log2_of(request_.depth));
    command.set(oi, 1);
    command.set(cq_uar_page, queue.doorbell.uar->page_id);
    command.set(c_eqn, event_queue_);
    command.set(cq_umem_valid, 1);
    command.set(cq_umem_id, umem_->umem_id);
    command.set(cq_umem_offset, entries_at);
    command.set(cq_dbr_umem_valid, 1);
    command.set(cq_dbr_umem_id, umem_->umem_id);
    command.set(cq_dbr_addr, dbrec_at);
    return create(queue.completions, command).get(cqn);
  }

  void make_pair(Queue& queue, std::size_t index, std::uint32_t completions) const {
    const std::size_t ring_at = index * ring_bytes_;
    // cs_req stays 0, so replies go to their buffers and never into CQEs.
    Command command = command_for(Order::create_qp);
    command.set(st, dc_ ? service_dci : service_rc);
    command.set(pd, number_of(card_->port.domain()));
    command.set(uar_page, queue.doorbell.uar->page_id);
    command.set(cqn_snd, completions);
    command.set(cqn_rcv, completions);
    command.set(log_sq_size, log2_of(request_.depth));
    if (card_->capabilities.real_time_stamps) command.set(ts_format, default_time_stamps);
    // Linux and UCX both give a DC initiator a shared receive queue.
    command.set(rq_type, dc_ ? shared_receive_queue : no_receive_queue);
    if (dc_) command.set(srqn_rmpn_xrqn, card_->target->receive_queue());
    command.set(wq_umem_valid, 1);
    command.set(wq_umem_id, umem_->umem_id);
    command.set(wq_umem_offset, ring_at);
    command.set(dbr_umem_valid, 1);
    command.set(dbr_umem_id, umem_->umem_id);
    command.set(dbr_addr, dbrecs_at(index));

    QueuePair& pair = queue.pair;
    pair.qpn = create(queue.handle, command).get(qpn);
    pair.ring = reinterpret_cast<Segment*>(memory_.data() + ring_at);
    pair.dbrec = reinterpret_cast<std::uint32_t*>(memory_.data() + dbrecs_at(index)) + MLX5_SND_DBR;
    pair.doorbell = static_cast<std::uint64_t*>(queue.doorbell.uar->reg_addr);
    pair.depth = request_.depth;
    pair.nic_scope = request_.in_gpu ? Scope::device : Scope::system;
    pair.shares_doorbell = queue.doorbell.shared;
    pair.in_gpu = request_.in_gpu;
  }

  static void modify(const Queue& queue, Command command) {
    command.set(qpn, queue.pair.qpn);
    Reply reply;
    const int error = mlx5dv_devx_obj_modify(queue.handle.get(), command.data(), Command::size(),
                                             reply.data(), Reply::size());
    if (error != 0) refused(command, reply, error);
  }

  [[nodiscard]] Command on_port(Order order) const {
    const rdma::Path& path = card_->port.path();
    Command command = command_for(order);
    command.set(vhca_port_num, path.port);
    if (!path.roce()) command.set(pkey_index, path.partition_index);
    return command;
  }

  void initialize(const Queue& queue) const {
    Command command = on_port(Order::rst2init);
    if (!dc_) {
      command.set(rre_rwe_rae, all_remote_access);
      command.set(atomic_mode, atomics_up_to_8_bytes);
    }
    modify(queue, command);
  }

  /// `turn` chooses one of a bond's ports.
  [[nodiscard]] Command to_receive(std::uint32_t packet_bytes, unsigned turn) const {
    const rdma::Path& path = card_->port.path();
    Command command = on_port(Order::init2rtr);
    command.set(path.roce() ? eth_prio : sl, path.traffic.service_level);
    if (const unsigned ports = card_->capabilities.bonded_ports;
        ports > 1 && path.roce() && path.traffic.spread_paths) {
      command.set(opt_param_mask, optional_port_affinity);
      command.set(lag_tx_port_affinity, 1 + turn % ports);
    }
    command.set(mtu, rdma::mtu_code(packet_bytes));
    command.set(log_msg_max, log_max_message);
    command.set(atomic_mode, atomics_up_to_8_bytes);
    return command;
  }

  void start_initiator(const Queue& queue) const {
    constexpr unsigned only_rae = 0b001;
    Command command =
        to_receive(card_->port.path().endpoint.mtu, static_cast<unsigned>(queues_.size()));
    // Firmware takes the atomic mode together with that bit.
    command.set(opt_param_mask, optional_atomics);
    command.set(rre_rwe_rae, only_rae);
    modify(queue, command);
    start_sending(queue, card_->port.reads_in_flight());
  }

  void start_sending(const Queue& queue, unsigned reads) const {
    Command command = command_for(Order::rtr2rts);
    command.set(log_sra_max, log2_of(reads));
    command.set(retry_count, card_->port.retry_count());
    command.set(rnr_retry, rdma::rnr_retry_forever);
    command.set(ack_timeout, card_->port.ack_timeout());
    modify(queue, command);
  }

  const Card* card_;
  QueueRequest request_;
  bool dc_;
  std::size_t ring_bytes_;
  NicPages memory_;
  Umem umem_;
  std::uint32_t event_queue_ = 0;
  std::vector<Queue> queues_;
};

}  // namespace
}  // namespace devx

std::unique_ptr<QueueSet> make_devx_queues(const Card& card, DoorbellRegisters& registers,
                                           const QueueRequest& request) {
  return std::make_unique<devx::Queues>(card, registers, request);
}

}  // namespace belfry::hal::mlx5
