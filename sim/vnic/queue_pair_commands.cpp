// The write() commands on queue pairs.
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>

#include "sim/vnic/port_tables.hpp"
#include "sim/vnic/queue_pair.hpp"
#include "sim/vnic/write_commands.hpp"

namespace belfry::sim::vnic {
namespace {

Transport transport_of(std::uint8_t type, std::uint32_t flags) {
  const std::uint32_t dc = flags & (MLX5_QP_FLAG_TYPE_DCI | MLX5_QP_FLAG_TYPE_DCT);
  if (type == IBV_QPT_RC && dc == 0) return Transport::rc;
  if (type == IBV_QPT_UD && dc == 0) return Transport::ud;
  if (type == IBV_QPT_UC && dc == 0) return Transport::uc;
  if (type == IBV_QPT_XRC_SEND && dc == 0) return Transport::xrc_send;
  if (type == IBV_QPT_XRC_RECV && dc == 0) return Transport::xrc_receive;
  if (type == IBV_QPT_DRIVER && dc == MLX5_QP_FLAG_TYPE_DCI) return Transport::dci;
  if (type == IBV_QPT_DRIVER && dc == MLX5_QP_FLAG_TYPE_DCT) return Transport::dct;
  refuse(EOPNOTSUPP, "the device has no queue pairs of type {}", type);
}

}  // namespace

void create_qp(const Call& call) {
  const auto asked = call.read_extended<ib_uverbs_ex_create_qp>();
  const auto driver = read_padded<mlx5_ib_create_qp>(call.driver_in);
  const Context& context = call.context;
  constexpr std::uint32_t known_flags = MLX5_QP_FLAG_SCATTER_CQE | MLX5_QP_FLAG_ALLOW_SCATTER_CQE |
                                        MLX5_QP_FLAG_TYPE_DCI | MLX5_QP_FLAG_TYPE_DCT |
                                        MLX5_QP_FLAG_UAR_PAGE_INDEX;
  if (asked.comp_mask != 0 || asked.create_flags != 0 || (driver.flags & ~known_flags) != 0) {
    refuse(EOPNOTSUPP, "a queue pair has flags that the device does not support");
  }
  require_at_most("max_send_sge", asked.max_send_sge, limits::buffers);
  require_at_most("the user index", driver.uidx, 0xffffff);
  Qp::Setup setup{.transport = transport_of(asked.qp_type, driver.flags),
                  .user_index = driver.uidx,
                  .events = {context.async_events, asked.user_handle},
                  .capacity = {asked.max_send_wr, asked.max_recv_wr, asked.max_send_sge,
                               asked.max_recv_sge, asked.max_inline_data},
                  .signals_all = asked.sq_sig_all != 0};
  if (setup.transport != Transport::xrc_receive)
    setup.domain = context.get<Domain>(asked.pd_handle);
  if (setup.transport != Transport::xrc_receive && setup.transport != Transport::xrc_send) {
    setup.receive_cq = context.get<Cq>(asked.recv_cq_handle);
    if (asked.is_srq != 0) setup.srq = context.get<Srq>(asked.srq_handle);
    if (setup.srq && setup.srq->setup().xrc_domain)
      refuse(EINVAL, "an SRQ of an XRC domain serves no other queue pair");
  }
  if (setup.transport == Transport::xrc_receive) {
    setup.xrc_domain = context.get<XrcDomain>(asked.pd_handle);
  } else if (setup.transport == Transport::dct) {
    if (!setup.srq) refuse(EINVAL, "a DC target needs a shared receive queue");
    setup.dc_key = driver.access_key;
  } else {
    if (setup.srq && driver.rq_wqe_count != 0)
      refuse(EINVAL, "a queue pair has two receive queues");
    require_at_most("the receive stride's logarithm", driver.rq_wqe_shift, 31);
    setup.send_cq = context.get<Cq>(asked.send_cq_handle);
    setup.uar = context.get_numbered<Uar>(driver.bfreg_index);
    setup.send_depth = driver.sq_wqe_count;
    setup.receive_depth = driver.rq_wqe_count;
    setup.receive_stride = 1U << driver.rq_wqe_shift;
    if (setup.ring_bytes() != 0)
      setup.rings = Place::ring(call.device, driver.buf_addr, setup.ring_bytes());
    setup.dbrec = Place::dbrec(call.device, driver.db_addr);
    // A query gives the ring's real size.
    setup.capacity.max_recv_wr = setup.receive_depth;
    setup.capacity.max_recv_sge =
        setup.receive_depth != 0 ? setup.receive_stride / hal::mlx5::segment_bytes : 0;
  }
  auto queue_pair = std::make_shared<Qp>(call.device, std::move(setup));
  ib_uverbs_create_qp_resp reply{};
  // A DC target gets its number on the way to RTR.
  reply.qpn = queue_pair->setup().transport == Transport::dct ? 0 : queue_pair->qpn();
  reply.qp_handle = call.context.add(std::move(queue_pair));
  reply.max_send_wr = asked.max_send_wr;
  reply.max_recv_wr = asked.max_recv_wr;
  reply.max_send_sge = asked.max_send_sge;
  reply.max_recv_sge = asked.max_recv_sge;
  reply.max_inline_data = asked.max_inline_data;
  write_clipped(call.out, reply);
}

void modify_qp(const Call& call) {
  const auto asked = call.read<ib_uverbs_modify_qp>();
  const auto queue_pair = call.context.get<Qp>(asked.qp_handle);
  modify_queue_pair(call.device, *queue_pair, asked);
  write_clipped(call.driver_out,
                mlx5_ib_modify_qp_resp{sizeof(mlx5_ib_modify_qp_resp), queue_pair->qpn(), 0, 0});
}

void query_qp(const Call& call) {
  const auto queue_pair = call.context.get<Qp>(call.read<ib_uverbs_query_qp>().qp_handle);
  const Qp::Attributes now = queue_pair->attributes();
  const ibv_qp_cap& capacity = queue_pair->setup().capacity;
  ib_uverbs_query_qp_resp reply{};
  std::memcpy(reply.dest.dgid, now.ah_attr.grh.dgid.raw, sizeof reply.dest.dgid);
  reply.dest.dlid = now.ah_attr.dlid;
  reply.dest.sgid_index = now.ah_attr.grh.sgid_index;
  reply.dest.flow_label = now.ah_attr.grh.flow_label;
  reply.dest.hop_limit = now.ah_attr.grh.hop_limit;
  reply.dest.traffic_class = now.ah_attr.grh.traffic_class;
  reply.dest.sl = now.ah_attr.sl;
  reply.dest.is_global = now.ah_attr.is_global;
  reply.dest.port_num = now.ah_attr.port_num;
  reply.max_send_wr = capacity.max_send_wr;
  reply.max_recv_wr = capacity.max_recv_wr;
  reply.max_send_sge = capacity.max_send_sge;
  reply.max_recv_sge = capacity.max_recv_sge;
  reply.max_inline_data = capacity.max_inline_data;
  reply.qkey = now.qkey;
  reply.rq_psn = now.rq_psn;
  reply.sq_psn = now.sq_psn;
  reply.dest_qp_num = now.dest_qp_num;
  reply.qp_access_flags = now.qp_access_flags;
  reply.pkey_index = now.pkey_index;
  reply.qp_state = reply.cur_qp_state = now.qp_state;
  reply.path_mtu = now.path_mtu;
  reply.max_rd_atomic = now.max_rd_atomic;
  reply.max_dest_rd_atomic = now.max_dest_rd_atomic;
  reply.min_rnr_timer = now.min_rnr_timer;
  reply.port_num = now.port_num;
  reply.timeout = now.timeout;
  reply.retry_cnt = now.retry_cnt;
  reply.rnr_retry = now.rnr_retry;
  reply.sq_sig_all = queue_pair->setup().signals_all;
  write_clipped(call.out, reply);
}

void destroy_qp(const Call& call) {
  write_clipped(call.out, call.context.remove<Qp>(call.read<ib_uverbs_destroy_qp>().qp_handle)
                              ->setup()
                              .events.finish());
}

}  // namespace belfry::sim::vnic
