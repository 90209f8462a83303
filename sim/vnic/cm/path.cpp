#include "sim/vnic/cm/path.hpp"

#include <endian.h>

#include <algorithm>

#include "sim/vnic/port_tables.hpp"

namespace belfry::sim::vnic::cm {
namespace {

constexpr std::uint8_t packet_life_time = 18;
constexpr std::uint8_t roce_hop_limit = 64;

Gid gid_on(const Device& device, Lid lid) {
  return device.options().roce ? gid_of(lid) : link_local_gid(lid);
}

/// This end's own wish once it has made one, and until then the peer's.
std::uint8_t reads_answered(const Identifier& id) {
  if (id.heard && (!id.offered || id.offered->kind == Message::Kind::request))
    return id.heard->parameters.initiator_depth;
  return id.offered ? id.offered->parameters.responder_resources : 0;
}

std::uint8_t reads_asked(const Identifier& id) {
  return id.offered && id.offered->kind == Message::Kind::reply
             ? id.offered->parameters.initiator_depth
             : id.heard->parameters.responder_resources;
}

}  // namespace

ib_uverbs_ah_attr address_of_peer(const Identifier& id) {
  ib_uverbs_ah_attr address{};
  address.port_num = only_port;
  address.static_rate = IBV_RATE_100_GBPS;
  if (!id.device->options().roce) {
    address.dlid = id.peer;
    return address;
  }
  address.is_global = 1;
  std::ranges::copy(gid_of(id.peer), address.grh.dgid);
  address.grh.sgid_index = routed_gid_index;
  address.grh.hop_limit = roce_hop_limit;
  address.grh.traffic_class = id.type_of_service;
  return address;
}

rdma_ucm_query_addr_resp addresses_of(const Identifier& id, bool as_gids) {
  const auto shown = [&](const Address& address, Lid lid) {
    if (!as_gids || address.family() == AF_IB) return address;
    return Address::of(AF_IB, lid != 0 ? gid_on(*id.device, lid) : Gid{})
        .with_port(id.space, address.port());
  };
  const Address source = shown(id.source, id.device != nullptr ? id.device->lid() : Lid{0});
  const Address destination = shown(id.destination, id.peer);
  rdma_ucm_query_addr_resp reply{};
  reply.src_size = static_cast<std::uint16_t>(source.bytes().size());
  reply.dst_size = static_cast<std::uint16_t>(destination.bytes().size());
  std::ranges::copy(source.bytes(), reinterpret_cast<std::byte*>(&reply.src_addr));
  std::ranges::copy(destination.bytes(), reinterpret_cast<std::byte*>(&reply.dst_addr));
  reply.ibdev_index = UINT32_MAX;  // Only netlink would tell libibverbs of one.
  if (id.device == nullptr) return reply;
  reply.node_guid = htobe64(node_guid(id.device->index()));
  reply.port_num = only_port;
  reply.pkey = default_partition;
  return reply;
}

std::optional<ibv_path_data> path_of(const Identifier& id) {
  if (id.state < Identifier::State::routed) return std::nullopt;
  const Device& device = *id.device;
  constexpr std::uint8_t exactly = 2 << 6;
  ibv_path_data data{};
  data.flags = IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL;
  ibv_path_record& path = data.path;
  std::ranges::copy(gid_on(device, device.lid()), path.sgid.raw);
  std::ranges::copy(gid_on(device, id.peer), path.dgid.raw);
  path.reversible_numpath = IBV_PATH_RECORD_REVERSIBLE | 1;
  path.pkey = default_partition;
  path.mtu = static_cast<std::uint8_t>(exactly | device.active_mtu());
  path.rate = exactly | IBV_RATE_100_GBPS;
  path.packetlifetime = exactly | packet_life_time;
  if (device.options().roce) {
    path.flowlabel_hoplimit = htobe32(roce_hop_limit);
    path.tclass = id.type_of_service;
  } else {
    path.slid = htobe16(device.lid());
    path.dlid = htobe16(id.peer);
  }
  return data;
}

ib_uverbs_qp_attr attributes_for(const Identifier& id, std::uint32_t state) {
  if (id.device == nullptr) refuse(EINVAL, "the identifier has no device yet");
  ib_uverbs_qp_attr attributes{};
  attributes.qp_state = state;
  attributes.port_num = only_port;
  attributes.pkey_index = id.device->options().pkey_index;
  const auto with = [&](std::uint32_t mask) {
    attributes.qp_attr_mask = mask | IBV_QP_STATE;
    return attributes;
  };
  if (id.is_datagram()) {
    attributes.qkey = datagram_qkey;
    return with(IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
  }
  if (state == IBV_QPS_INIT || (!id.offered && !id.heard)) {
    if (id.offered || id.heard) attributes.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
    if (reads_answered(id) != 0)
      attributes.qp_access_flags |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
    return with(IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
  }
  if (!id.heard || id.state > Identifier::State::established ||
      (state != IBV_QPS_RTR && state != IBV_QPS_RTS))
    refuse(EINVAL, "the identifier has no connection from which to take state {}", state);

  // Each end names the sequence number that it expects first.
  const Message& request = id.heard->kind == Message::Kind::request ? *id.heard : *id.offered;
  const bool reliable = id.qp_type != IBV_QPT_UC;
  if (state == IBV_QPS_RTR) {
    attributes.ah_attr = address_of_peer(id);
    attributes.path_mtu = id.device->active_mtu();
    attributes.dest_qp_num = id.heard->parameters.qp_num;
    attributes.rq_psn = first_psn(id);
    attributes.max_dest_rd_atomic = reads_answered(id);
    return with(IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                (reliable ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0));
  }
  attributes.sq_psn = id.heard->psn;
  attributes.timeout = id.ack_timeout.value_or(packet_life_time + 1);
  attributes.retry_cnt = std::min<std::uint8_t>(request.parameters.retry_count, 7);
  attributes.rnr_retry = std::min<std::uint8_t>(id.heard->parameters.rnr_retry_count, 7);
  attributes.max_rd_atomic = reads_asked(id);
  return with(IBV_QP_SQ_PSN | (reliable ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                                              IBV_QP_MAX_QP_RD_ATOMIC
                                        : 0));
}

std::uint32_t first_psn(const Identifier& id) {
  return (id.device->lid() * 0x9e37U + id.number) * 0x79b1U & 0xffffff;
}

}  // namespace belfry::sim::vnic::cm
