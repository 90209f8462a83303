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

constexpr std::array<Transition, 12> transitions{{
    {Transport::rc, IBV_QPS_RESET, IBV_QPS_INIT, port_bits | IBV_QP_ACCESS_FLAGS, 0},
    {Transport::rc, IBV_QPS_INIT, IBV_QPS_INIT, 0, port_bits | IBV_QP_ACCESS_FLAGS},
    {Transport::rc, IBV_QPS_INIT, IBV_QPS_RTR,
     IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
         IBV_QP_MIN_RNR_TIMER,
     IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX},
    {Transport::rc, IBV_QPS_RTR, IBV_QPS_RTS, sending, while_sending},
    {Transport::rc, IBV_QPS_RTS, IBV_QPS_RTS, 0, while_sending},
    {Transport::dci, IBV_QPS_RESET, IBV_QPS_INIT, port_bits, 0},
    {Transport::dci, IBV_QPS_INIT, IBV_QPS_INIT, 0, port_bits},
    {Transport::dci, IBV_QPS_INIT, IBV_QPS_RTR, IBV_QP_PATH_MTU, IBV_QP_PKEY_INDEX | IBV_QP_AV},
    {Transport::dci, IBV_QPS_RTR, IBV_QPS_RTS, sending, IBV_QP_MIN_RNR_TIMER},
    {Transport::dci, IBV_QPS_RTS, IBV_QPS_RTS, 0, IBV_QP_MIN_RNR_TIMER},
    {Transport::dct, IBV_QPS_RESET, IBV_QPS_INIT, port_bits | IBV_QP_ACCESS_FLAGS, 0},
    {Transport::dct, IBV_QPS_INIT, IBV_QPS_RTR, IBV_QP_MIN_RNR_TIMER | IBV_QP_AV | IBV_QP_PATH_MTU,
     0},
}};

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
  const auto sets = [&](std::uint32_t attribute) { return (command.attr_mask & attribute) != 0; };
  const Transport transport = queue_pair.setup().transport;
  const std::uint32_t state = sets(IBV_QP_STATE) ? command.qp_state : std::uint32_t{next.qp_state};
  check_mask(transport, next.qp_state, state, command.attr_mask);
  if (sets(IBV_QP_CUR_STATE) && command.cur_qp_state != next.qp_state) {
    refuse(EINVAL, "the queue pair is in {}, not {}", name(next.qp_state),
           name(command.cur_qp_state));
  }
  next.qp_state = static_cast<ibv_qp_state>(state);

  if (transport == Transport::dci && state == IBV_QPS_RTR) next.masked_atomics = false;
  if (sets(IBV_QP_AV)) {
    next.ah_attr = address_of(command.dest);
    const Gid gid = check_address(device, next.ah_attr);
    if (device.options().roce && transport == Transport::rc && !resolve(gid)) {
      refuse(ENETUNREACH, "there is no route to the peer's GID");
    }
  }
  if (sets(IBV_QP_PATH_MTU)) {
    require_at_most("path_mtu", command.path_mtu, IBV_MTU_4096);
    next.path_mtu = static_cast<ibv_mtu>(command.path_mtu);
  }
  if (sets(IBV_QP_ACCESS_FLAGS)) next.qp_access_flags = command.qp_access_flags;
  if (sets(IBV_QP_PKEY_INDEX)) next.pkey_index = command.pkey_index;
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
