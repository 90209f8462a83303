// Which state changes the kernel allows, and which attributes each must and may set.
#include <rdma/ib_user_verbs.h>

#include <array>

#include "sim/vnic/commands.hpp"
#include "sim/vnic/port_tables.hpp"
#include "sim/vnic/queue_pair.hpp"

namespace belfry::sim::vnic {
namespace {

struct Transition {
  Transport transport;
  ibv_qp_state from;
  ibv_qp_state to;
  std::uint32_t required;
  std::uint32_t optional;
};

constexpr std::uint32_t port_bits = IBV_QP_PKEY_INDEX | IBV_QP_PORT;
constexpr std::uint32_t sending =
    IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC;
constexpr std::uint32_t while_sending =
    IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER | IBV_QP_PATH_MIG_STATE;

constexpr std::uint32_t peer_bits = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
constexpr std::uint32_t answering = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
constexpr std::uint32_t connected_init = port_bits | IBV_QP_ACCESS_FLAGS;
constexpr std::uint32_t until_connected = IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX;
constexpr std::uint32_t while_only_sending = while_sending & ~IBV_QP_MIN_RNR_TIMER;

constexpr Transition transitions[] = {
    {Transport::rc, IBV_QPS_RESET, IBV_QPS_INIT, connected_init, 0},
    {Transport::rc, IBV_QPS_INIT, IBV_QPS_INIT, 0, connected_init},
    {Transport::rc, IBV_QPS_INIT, IBV_QPS_RTR, peer_bits | answering, until_connected},
    {Transport::rc, IBV_QPS_RTR, IBV_QPS_RTS, sending, while_sending},
    {Transport::rc, IBV_QPS_RTS, IBV_QPS_RTS, 0, while_sending},
    {Transport::uc, IBV_QPS_RESET, IBV_QPS_INIT, connected_init, 0},
    {Transport::uc, IBV_QPS_INIT, IBV_QPS_INIT, 0, connected_init},
    {Transport::uc, IBV_QPS_INIT, IBV_QPS_RTR, peer_bits, until_connected},
    {Transport::uc, IBV_QPS_RTR, IBV_QPS_RTS, IBV_QP_SQ_PSN, while_only_sending},
    {Transport::uc, IBV_QPS_RTS, IBV_QPS_RTS, 0, while_only_sending},
    {Transport::xrc_send, IBV_QPS_RESET, IBV_QPS_INIT, connected_init, 0},
    {Transport::xrc_send, IBV_QPS_INIT, IBV_QPS_INIT, 0, connected_init},
    {Transport::xrc_send, IBV_QPS_INIT, IBV_QPS_RTR, peer_bits, until_connected},
    {Transport::xrc_send, IBV_QPS_RTR, IBV_QPS_RTS, sending, while_only_sending},
    {Transport::xrc_send, IBV_QPS_RTS, IBV_QPS_RTS, 0, while_only_sending},
    {Transport::xrc_receive, IBV_QPS_RESET, IBV_QPS_INIT, connected_init, 0},
    {Transport::xrc_receive, IBV_QPS_INIT, IBV_QPS_INIT, 0, connected_init},
    {Transport::xrc_receive, IBV_QPS_INIT, IBV_QPS_RTR, peer_bits | answering, until_connected},
    {Transport::xrc_receive, IBV_QPS_RTR, IBV_QPS_RTS, IBV_QP_TIMEOUT | IBV_QP_SQ_PSN,
     while_sending},
    {Transport::xrc_receive, IBV_QPS_RTS, IBV_QPS_RTS, 0, while_sending},
    {Transport::ud, IBV_QPS_RESET, IBV_QPS_INIT, port_bits | IBV_QP_QKEY, 0},
    {Transport::ud, IBV_QPS_INIT, IBV_QPS_INIT, 0, port_bits | IBV_QP_QKEY},
    {Transport::ud, IBV_QPS_INIT, IBV_QPS_RTR, 0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY},
    {Transport::ud, IBV_QPS_RTR, IBV_QPS_RTS, IBV_QP_SQ_PSN, IBV_QP_CUR_STATE | IBV_QP_QKEY},
    {Transport::ud, IBV_QPS_RTS, IBV_QPS_RTS, 0, IBV_QP_CUR_STATE | IBV_QP_QKEY},
    {Transport::dci, IBV_QPS_RESET, IBV_QPS_INIT, port_bits, 0},
    {Transport::dci, IBV_QPS_INIT, IBV_QPS_INIT, 0, port_bits},
    {Transport::dci, IBV_QPS_INIT, IBV_QPS_RTR, IBV_QP_PATH_MTU, IBV_QP_PKEY_INDEX | IBV_QP_AV},
    {Transport::dci, IBV_QPS_RTR, IBV_QPS_RTS, sending, IBV_QP_MIN_RNR_TIMER},
    {Transport::dci, IBV_QPS_RTS, IBV_QPS_RTS, 0, IBV_QP_MIN_RNR_TIMER},
    {Transport::dct, IBV_QPS_RESET, IBV_QPS_INIT, port_bits | IBV_QP_ACCESS_FLAGS, 0},
    {Transport::dct, IBV_QPS_INIT, IBV_QPS_RTR, IBV_QP_MIN_RNR_TIMER | IBV_QP_AV | IBV_QP_PATH_MTU,
     0},
};

const char* name(std::uint32_t state) {
  constexpr std::array names{"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"};
  return state < names.size() ? names.at(state) : "an unknown state";
}

void check_mask(Transport transport, ibv_qp_state from, std::uint32_t to, std::uint32_t mask) {
  std::optional<Transition> allowed;
  const bool stops = to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET);
  if (stops && transport != Transport::dct) allowed = Transition{};
  for (const Transition& row : transitions) {
    if (row.transport == transport && row.from == from && row.to == to) allowed = row;
  }
  if (!allowed) refuse(EINVAL, "this queue pair cannot go from {} to {}", name(from), name(to));
  if (const std::uint32_t missing = allowed->required & ~mask; missing != 0) {
    refuse(EINVAL, "going from {} to {} needs attributes {:#x} too", name(from), name(to), missing);
  }
  if (const std::uint32_t extra = mask & ~(allowed->required | allowed->optional | IBV_QP_STATE);
      extra != 0) {
    refuse(EINVAL, "going from {} to {} cannot set attributes {:#x}", name(from), name(to), extra);
  }
}

ibv_ah_attr address_of(const ib_uverbs_qp_dest& dest) {
  ibv_ah_attr address{};
  std::memcpy(address.grh.dgid.raw, dest.dgid, sizeof dest.dgid);
  address.grh.flow_label = dest.flow_label;
  address.grh.sgid_index = dest.sgid_index;
  address.grh.hop_limit = dest.hop_limit;
  address.grh.traffic_class = dest.traffic_class;
  address.dlid = dest.dlid;
  address.sl = dest.sl;
  address.is_global = dest.is_global;
  address.port_num = dest.port_num;
  return address;
}

}  // namespace

void modify_queue_pair(const Device& device, Qp& queue_pair, const ib_uverbs_modify_qp& command) {
  Qp::Attributes next = queue_pair.attributes();
  const Transport transport = queue_pair.setup().transport;
  // The kernel drops the attributes of the half that an XRC queue pair lacks.
  std::uint32_t mask = command.attr_mask;
  if (transport == Transport::xrc_send) mask &= ~answering;
  if (transport == Transport::xrc_receive) mask &= ~(sending & ~(IBV_QP_TIMEOUT | IBV_QP_SQ_PSN));
  const auto sets = [&](std::uint32_t attribute) { return (mask & attribute) != 0; };
  const std::uint32_t state = sets(IBV_QP_STATE) ? command.qp_state : std::uint32_t{next.qp_state};
  check_mask(transport, next.qp_state, state, mask);
  if (sets(IBV_QP_CUR_STATE) && command.cur_qp_state != next.qp_state) {
    refuse(EINVAL, "the queue pair is in {}, not {}", name(next.qp_state),
           name(command.cur_qp_state));
  }
  next.qp_state = static_cast<ibv_qp_state>(state);

  if (sets(IBV_QP_AV)) {
    next.ah_attr = address_of(command.dest);
    const Gid gid = check_address(device, next.ah_attr);
    if (device.options().roce && is_connected(transport) && !resolve(gid)) {
      refuse(ENETUNREACH, "there is no route to the peer's GID");
    }
  }
  if (sets(IBV_QP_PATH_MTU)) {
    require_at_most("path_mtu", command.path_mtu, IBV_MTU_4096);
    next.path_mtu = static_cast<ibv_mtu>(command.path_mtu);
  }
  if (sets(IBV_QP_ACCESS_FLAGS)) next.qp_access_flags = command.qp_access_flags;
  if (sets(IBV_QP_PKEY_INDEX)) next.pkey_index = command.pkey_index;
  if (sets(IBV_QP_QKEY)) next.qkey = command.qkey;
  if (sets(IBV_QP_PORT)) next.port_num = command.port_num;
  if (sets(IBV_QP_DEST_QPN)) next.dest_qp_num = command.dest_qp_num;
  if (sets(IBV_QP_RQ_PSN)) next.rq_psn = command.rq_psn;
  if (sets(IBV_QP_SQ_PSN)) next.sq_psn = command.sq_psn;
  if (sets(IBV_QP_MAX_DEST_RD_ATOMIC)) next.max_dest_rd_atomic = command.max_dest_rd_atomic;
  if (sets(IBV_QP_MAX_QP_RD_ATOMIC)) next.max_rd_atomic = command.max_rd_atomic;
  if (sets(IBV_QP_MIN_RNR_TIMER)) next.min_rnr_timer = command.min_rnr_timer;
  if (sets(IBV_QP_TIMEOUT)) next.timeout = command.timeout;
  if (sets(IBV_QP_RETRY_CNT)) next.retry_cnt = command.retry_cnt;
  if (sets(IBV_QP_RNR_RETRY)) next.rnr_retry = command.rnr_retry;
  queue_pair.change(next);
}

}  // namespace belfry::sim::vnic
