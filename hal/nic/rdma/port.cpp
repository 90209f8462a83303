#include "hal/nic/rdma/port.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include <belfry/hal/base/error.hpp>

namespace belfry::hal::rdma {
namespace {

Owned<ibv_context> open_by_name(const std::string& name) {
  int count = 0;
  const Owned<ibv_device*> list = own(ibv_get_device_list(&count), "list the RDMA devices");
  for (ibv_device* device : std::span(list.get(), count)) {
    if (name != ibv_get_device_name(device)) continue;
    const std::string action = "open " + name;
    return own(ibv_open_device(device), action);
  }
  throw Error(fmt::format("the RDMA device {} has gone; see what `belfry info` lists", name));
}

}  // namespace

ibv_mtu mtu_code(std::uint32_t bytes) {
  return static_cast<ibv_mtu>(std::countr_zero(std::clamp(bytes, 256U, 4096U) / 128));
}

unsigned access_flags(Access access, bool relaxed) {
  // Verbs refuse remote writes and atomics on memory that is not locally writable.
  const bool written = access.local_write || access.remote_write || access.remote_atomic;
  return (written ? IBV_ACCESS_LOCAL_WRITE : 0) |
         (access.remote_read ? IBV_ACCESS_REMOTE_READ : 0) |
         (access.remote_write ? IBV_ACCESS_REMOTE_WRITE : 0) |
         (access.remote_atomic ? IBV_ACCESS_REMOTE_ATOMIC : 0) |
         (relaxed ? IBV_ACCESS_RELAXED_ORDERING : 0);
}

ibv_ah_attr address_of(const Path& mine, const Endpoint& theirs) {
  ibv_ah_attr address{};
  address.port_num = mine.port;
  address.sl = mine.traffic.service_level;
  if (!mine.roce()) address.dlid = theirs.lid;
  if (is_global(mine.endpoint, theirs)) {
    address.is_global = 1;
    std::ranges::copy(theirs.gid, std::begin(address.grh.dgid.raw));
    address.grh.sgid_index = mine.gid_index;
    address.grh.hop_limit = 255;
    // The flow label stays 0, so the kernel derives each queue pair's UDP port from its numbers.
    address.grh.traffic_class = mine.traffic.traffic_class;
  }
  return address;
}

Port::Port(Path path)
    : path_(std::move(path)),
      context_(open_by_name(path_.device)),
      domain_(own(ibv_alloc_pd(context()), "allocate a protection domain")) {
  check(ibv_query_device(context(), &limits_), "query the RDMA device");
}

std::uint8_t Port::reads_in_flight() const {
  return static_cast<std::uint8_t>(
      std::clamp(std::min(limits_.max_qp_rd_atom, limits_.max_qp_init_rd_atom), 1, 128));
}

bool Port::is_software() const {
  constexpr std::uint32_t rxe = 0xffffff;
  return limits_.vendor_id == rxe;
}

// A large fabric needs a long time-out, and the bootstrap notices a dead PE sooner by itself. A
// SoftRoCE host is near, but with less than 18 a busy one is taken for dead.
std::uint8_t Port::ack_timeout() const {
  return path_.traffic.ack_timeout.value_or(is_software() ? 18 : 20);
}

std::uint8_t Port::retry_count() const {
  // SoftRoCE takes 7 to mean for ever.
  const std::uint8_t most = is_software() ? 6 : 7;
  return std::min(path_.traffic.retry_count.value_or(most), most);
}

std::chrono::milliseconds Port::patience() const {
  const std::chrono::nanoseconds each(std::int64_t{4096} << ack_timeout());
  return std::chrono::ceil<std::chrono::milliseconds>(each * (retry_count() + 1));
}

Owned<ibv_ah> Port::address_handle(const Endpoint& peer) const {
  ibv_ah_attr address = address_of(path_, peer);
  return own(ibv_create_ah(domain(), &address), "find a route to a peer");
}

Owned<ibv_mr> Port::register_memory(std::span<std::byte> bytes, std::uint64_t address,
                                    Access access, bool relaxed) const {
  const std::string action = fmt::format("register {} bytes with {}", bytes.size(), path_.device);
  if ((reinterpret_cast<std::uintptr_t>(bytes.data()) - address) % page_bytes() != 0) {
    throw Error(fmt::format("cannot {}: {} and its address {:#x} lie differently in their pages",
                            action, static_cast<void*>(bytes.data()), address));
  }
  return own(ibv_reg_mr_iova2(domain(), bytes.data(), bytes.size(), address,
                              access_flags(access, relaxed)),
             action);
}

void Port::initialize(ibv_qp& pair, Access access) const {
  ibv_qp_attr attributes{};
  attributes.qp_state = IBV_QPS_INIT;
  attributes.pkey_index = path_.partition_index;
  attributes.port_num = path_.port;
  attributes.qp_access_flags = access_flags(access);
  check(ibv_modify_qp(&pair, &attributes,
                      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS),
        "initialize a queue pair");
}

void Port::connect(ibv_qp& pair, const RcPeer& peer) const {
  const std::uint8_t reads = std::min(reads_in_flight(), peer.reads_in_flight);
  ibv_qp_attr receiving{};
  receiving.qp_state = IBV_QPS_RTR;
  receiving.ah_attr = address_of(path_, peer.endpoint);
  receiving.path_mtu = mtu_code(std::min(path_.endpoint.mtu, peer.endpoint.mtu));
  receiving.dest_qp_num = peer.number;
  receiving.max_dest_rd_atomic = reads;
  receiving.min_rnr_timer = rnr_timer;
  check(ibv_modify_qp(&pair, &receiving,
                      IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                          IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER),
        "connect a queue pair to its peer");

  ibv_qp_attr sending{};
  sending.qp_state = IBV_QPS_RTS;
  sending.timeout = ack_timeout();
  sending.retry_cnt = retry_count();
  sending.rnr_retry = rnr_retry_forever;
  sending.max_rd_atomic = reads;
  check(ibv_modify_qp(&pair, &sending,
                      IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                          IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC),
        "make a queue pair ready to send");
}

}  // namespace belfry::hal::rdma
