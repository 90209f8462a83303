// libmlx5 stores to a queue's memory as it makes one, so queues in GPU memory are made by firmware
// commands instead. Fields have the names that rdma-core's mlx5_ifc.h gives them.
#include <endian.h>
#include <fmt/core.h>
#include <infiniband/mlx5dv.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include <belfry/hal/error.hpp>

#include "hal/mlx5/gpu_memory.hpp"
#include "hal/mlx5/mailbox.hpp"
#include "hal/mlx5/ring_domain.hpp"
#include "hal/mlx5/rings.hpp"

namespace belfry::hal::mlx5 {
namespace {

using Command = Mailbox<272>;
using Reply = Mailbox<16>;

enum class Order : std::uint16_t {
  create_qp = 0x500,
  rst2init = 0x502,
  init2rtr = 0x503,
  rtr2rts = 0x504
};

constexpr Field qpn{0x48, 24};
constexpr Field opt_param_mask{0x80, 32};
constexpr Field wq_umem_offset{0x800, 64};
constexpr Field wq_umem_id{0x840, 32};
constexpr Field wq_umem_valid{0x860, 1};

constexpr Field in_context(unsigned offset, unsigned width) { return {0xc0 + offset, width}; }
constexpr Field st = in_context(0x08, 8);
constexpr Field pm_state = in_context(0x13, 2);
constexpr Field pd = in_context(0x28, 24);
constexpr Field mtu = in_context(0x40, 3);
constexpr Field log_msg_max = in_context(0x43, 5);
constexpr Field log_sq_size = in_context(0x51, 4);
constexpr Field ts_format = in_context(0x58, 2);
constexpr Field uar_page = in_context(0x68, 24);
constexpr Field remote_qpn = in_context(0xa8, 24);
constexpr Field log_sra_max = in_context(0x388, 3);
constexpr Field retry_count = in_context(0x38d, 3);
constexpr Field rnr_retry = in_context(0x390, 3);
constexpr Field cqn_snd = in_context(0x3e8, 24);
constexpr Field log_rra_max = in_context(0x488, 3);
constexpr Field atomic_mode = in_context(0x48c, 4);
constexpr Field rre_rwe_rae = in_context(0x490, 3);
constexpr Field min_rnr_nak = in_context(0x4a3, 5);
constexpr Field cqn_rcv = in_context(0x4e8, 24);
constexpr Field dbr_addr = in_context(0x500, 64);
constexpr Field rq_type = in_context(0x565, 3);
constexpr Field srqn_rmpn_xrqn = in_context(0x568, 24);
constexpr Field dbr_umem_valid = in_context(0x683, 1);
constexpr Field dbr_umem_id = in_context(0x720, 32);

constexpr Field in_path(unsigned offset, unsigned width) {
  return in_context(0xc0 + offset, width);
}
constexpr Field pkey_index = in_path(0x10, 16);
constexpr Field grh = in_path(0x28, 1);
constexpr Field rlid = in_path(0x30, 16);
constexpr Field ack_timeout = in_path(0x40, 5);
constexpr Field src_addr_index = in_path(0x48, 8);
constexpr Field hop_limit = in_path(0x58, 8);
constexpr Field rgid_rip = in_path(0x80, 128);
constexpr Field udp_sport = in_path(0x110, 16);
constexpr Field vhca_port_num = in_path(0x128, 8);
constexpr Field rmac = in_path(0x130, 48);

constexpr unsigned service_rc = 0;
constexpr unsigned service_dci = 5;
constexpr unsigned migrated = 3;
constexpr unsigned default_time_stamps = 1;
constexpr unsigned shared_receive_queue = 1;
constexpr unsigned no_receive_queue = 3;
constexpr unsigned atomics_up_to_8_bytes = 3;
constexpr unsigned all_remote_access = 0b111;
constexpr unsigned optional_atomics = 0b0100;
constexpr unsigned optional_remote_access = 0b1110;

constexpr std::size_t record_bytes = 64;
/// The card maps whole pages of the GPU's, which are this large.
constexpr std::size_t gpu_page_bytes = 64 << 10;

unsigned log2_of(unsigned value) { return std::bit_width(value) - 1; }

Command command_for(Order order) {
  Command command;
  command.set(command_opcode, static_cast<std::uint16_t>(order));
  command.set(pm_state, migrated);
  return command;
}

[[noreturn]] void refused(const Command& command, const Reply& reply, int error) {
  throw Error(fmt::format(
      "cannot make a queue in GPU memory: firmware command {:#x} failed with status {:#x} and "
      "syndrome {:#x} ({}); use --ring-memory host",
      command.get(command_opcode), reply.get(reply_status), reply.get(reply_syndrome),
      std::strerror(error)));
}

using Uar = std::unique_ptr<mlx5dv_devx_uar, void (*)(mlx5dv_devx_uar*)>;

Uar allocate_uar(ibv_context* context) {
  // Which of the two kinds a machine has depends on whether it can combine writes.
  for (const std::uint32_t kind : {MLX5DV_UAR_ALLOC_TYPE_NC, MLX5DV_UAR_ALLOC_TYPE_BF}) {
    if (auto* uar = mlx5dv_devx_alloc_uar(context, kind)) return {uar, mlx5dv_devx_free_uar};
  }
  rdma::fail("allocate a doorbell page, which --ring-memory host does not need", errno);
}

std::uint32_t number_of(ibv_pd* domain) {
  mlx5dv_pd inside{};
  mlx5dv_obj object{};
  object.pd = {domain, &inside};
  rdma::check(mlx5dv_init_obj(&object, MLX5DV_OBJ_PD), "look into a protection domain");
  return inside.pdn;
}

/// One allocation holds all the rings, and then all the records.
class DevxQueues final : public QueueSet {
 public:
  DevxQueues(const Card& card, const QueueRequest& request)
      : card_(&card),
        dc_(request.type == QueueType::dci),
        ring_bytes_(round_up(std::size_t{request.depth} * slot_bytes, page_bytes)),
        records_at_(request.count * ring_bytes_),
        bytes_(round_up(records_at_ + request.count * record_bytes, gpu_page_bytes)),
        memory_(request.poster, bytes_ + gpu_page_bytes),
        base_(static_cast<std::byte*>(memory_.data()) +
              -reinterpret_cast<std::uintptr_t>(memory_.data()) % gpu_page_bytes),
        umem_(register_umem(card.port, request.poster, {base_, bytes_})),
        uar_(allocate_uar(card.port.context())),
        domain_(card.port, request.poster, request.count, ring_bytes_) {
    while (queues_.size() < request.count) {
      Queue& queue = queues_.emplace_back(make(queues_.size(), request.depth));
      initialize(queue);
      if (dc_) start_initiator(queue);
    }
  }

  [[nodiscard]] QueuePair pair(std::uint32_t index) const override {
    return queues_.at(index).pair;
  }

  void connect(std::uint32_t index, int peer, std::uint32_t peer_number) override {
    const rdma::Path& path = card_->port.path();
    const rdma::RcPeer other = card_->peers.connection(peer, peer_number);
    const unsigned reads = std::min(card_->port.reads_in_flight(), other.reads_in_flight);
    Command command = to_receive(std::min(path.endpoint.mtu, other.endpoint.mtu));
    command.set(opt_param_mask, optional_remote_access);
    command.set(rre_rwe_rae, all_remote_access);
    command.set(remote_qpn, peer_number);
    command.set(log_rra_max, log2_of(reads));
    command.set(min_rnr_nak, rdma::rnr_timer);

    const mlx5_wqe_av route = card_->peers.route(peer);
    // On RoCE v2 an address vector has the UDP source port in place of the LID.
    command.set(path.roce() ? udp_sport : rlid, be16toh(route.rlid));
    if (path.roce()) command.set_bytes(rmac, route.rmac);
    if (rdma::is_global(path.endpoint, other.endpoint)) {
      command.set(grh, path.roce() ? 0 : 1);
      command.set(src_addr_index, path.gid_index);
      command.set(hop_limit, route.hop_limit);
      command.set_bytes(rgid_rip, route.rgid);
    }
    modify(queues_.at(index), command);
    start_sending(queues_.at(index), reads);
  }

 private:
  struct Queue {
    rdma::Owned<ibv_cq> completions;
    std::unique_ptr<mlx5dv_devx_obj, int (*)(mlx5dv_devx_obj*)> handle{nullptr,
                                                                       mlx5dv_devx_obj_destroy};
    QueuePair pair{};
  };

  [[nodiscard]] Queue make(std::size_t index, std::uint32_t depth) const {
    Queue queue;
    std::uint32_t completions = 0;
    queue.completions = domain_.make_completions(depth, queue.pair, completions);
    const std::size_t ring_at = index * ring_bytes_;
    const std::size_t record_at = records_at_ + index * record_bytes;

    // cs_req stays 0, so replies go to their buffers and never into CQEs.
    Command command = command_for(Order::create_qp);
    command.set(st, dc_ ? service_dci : service_rc);
    command.set(pd, number_of(card_->port.domain()));
    command.set(uar_page, uar_->page_id);
    command.set(cqn_snd, completions);
    command.set(cqn_rcv, completions);
    command.set(log_sq_size, log2_of(depth));
    if (card_->capabilities.real_time_stamps) command.set(ts_format, default_time_stamps);
    // Linux and UCX both give a DC initiator a shared receive queue.
    command.set(rq_type, dc_ ? shared_receive_queue : no_receive_queue);
    if (dc_) command.set(srqn_rmpn_xrqn, card_->target->receive_queue());
    command.set(wq_umem_valid, 1);
    command.set(wq_umem_id, umem_->umem_id);
    command.set(wq_umem_offset, ring_at);
    command.set(dbr_umem_valid, 1);
    command.set(dbr_umem_id, umem_->umem_id);
    command.set(dbr_addr, record_at);
    Reply reply;
    queue.handle.reset(mlx5dv_devx_obj_create(card_->port.context(), command.data(),
                                              Command::size(), reply.data(), Reply::size()));
    if (!queue.handle) refused(command, reply, errno);

    queue.pair.ring = reinterpret_cast<Segment*>(base_ + ring_at);
    queue.pair.record = reinterpret_cast<std::uint32_t*>(base_ + record_at) + MLX5_SND_DBR;
    queue.pair.doorbell = static_cast<std::uint64_t*>(uar_->reg_addr);
    queue.pair.number = reply.get(qpn);
    queue.pair.depth = depth;
    queue.pair.nic_scope = Scope::device;
    return queue;
  }

  static void modify(const Queue& queue, Command command) {
    command.set(qpn, queue.pair.number);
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

  [[nodiscard]] Command to_receive(std::uint32_t packet_bytes) const {
    Command command = on_port(Order::init2rtr);
    command.set(mtu, rdma::mtu_code(packet_bytes));
    command.set(log_msg_max, log_max_message);
    command.set(atomic_mode, atomics_up_to_8_bytes);
    return command;
  }

  void start_initiator(const Queue& queue) const {
    constexpr unsigned only_rae = 0b001;
    Command command = to_receive(card_->port.path().endpoint.mtu);
    // Firmware takes the atomic mode together with that bit.
    command.set(opt_param_mask, optional_atomics);
    command.set(rre_rwe_rae, only_rae);
    modify(queue, command);
    start_sending(queue, card_->port.reads_in_flight());
  }

  static void start_sending(const Queue& queue, unsigned reads) {
    Command command = command_for(Order::rtr2rts);
    command.set(log_sra_max, log2_of(reads));
    command.set(retry_count, rdma::retry_count);
    command.set(rnr_retry, rdma::rnr_retry_forever);
    command.set(ack_timeout, rdma::ack_timeout);
    modify(queue, command);
  }

  const Card* card_;
  bool dc_;
  std::size_t ring_bytes_;
  std::size_t records_at_;
  std::size_t bytes_;
  DeviceBytes memory_;
  std::byte* base_;
  Umem umem_;
  Uar uar_;
  RingDomain domain_;
  std::vector<Queue> queues_;
};

}  // namespace

std::unique_ptr<QueueSet> make_devx_queues(const Card& card, const QueueRequest& request) {
  if (!card.capabilities.devx) {
    throw Error(
        fmt::format("rings in GPU memory need DEVX, which {} does not offer; update its firmware "
                    "and driver, or use --ring-memory host",
                    card.port.path().device));
  }
  return std::make_unique<DevxQueues>(card, request);
}

}  // namespace belfry::hal::mlx5
