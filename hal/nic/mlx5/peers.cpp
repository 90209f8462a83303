#include "hal/nic/mlx5/peers.hpp"

#include <endian.h>
#include <fmt/core.h>
#include <sys/random.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <type_traits>

#include <belfry/hal/base/error.hpp>

namespace belfry::hal::mlx5 {
namespace {

static_assert(std::has_unique_object_representations_v<Address>);

/// Whoever knows it, and a memory key, can write to this PE.
std::uint64_t secret_key() {
  std::uint64_t key = 0;
  if (getrandom(&key, sizeof key, 0) != sizeof key) rdma::fail("draw a DC access key", errno);
  return key;
}

}  // namespace

DcTarget::DcTarget(const rdma::Port& port)
    : key_(secret_key()),
      completions_(rdma::own(ibv_create_cq(port.context(), 1, nullptr, nullptr, 0),
                             "create a completion queue")) {
  ibv_srq_init_attr shared{};
  shared.attr.max_wr = 1;
  shared.attr.max_sge = 1;
  receives_ = rdma::own(ibv_create_srq(port.domain(), &shared), "create a shared receive queue");

  ibv_qp_init_attr_ex attributes{};
  attributes.qp_type = IBV_QPT_DRIVER;
  attributes.send_cq = attributes.recv_cq = completions_.get();
  attributes.srq = receives_.get();
  attributes.comp_mask = IBV_QP_INIT_ATTR_PD;
  attributes.pd = port.domain();
  mlx5dv_qp_init_attr kind{};
  kind.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC;
  kind.dc_init_attr.dc_type = MLX5DV_DCTYPE_DCT;
  kind.dc_init_attr.dct_access_key = key_;
  target_ = rdma::own(mlx5dv_create_qp(port.context(), &attributes, &kind),
                      "create a DC target, which --transport rc does not need");
  port.initialize(*target_, Access::all());

  const rdma::Path& path = port.path();
  ibv_qp_attr receiving{};
  receiving.qp_state = IBV_QPS_RTR;
  receiving.ah_attr = rdma::address_of(path, path.endpoint);
  receiving.path_mtu = rdma::mtu_code(path.endpoint.mtu);
  receiving.min_rnr_timer = rdma::rnr_timer;
  rdma::check(ibv_modify_qp(target_.get(), &receiving,
                            IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_MIN_RNR_TIMER),
              "make a DC target ready to receive");
}

void DcTarget::describe(Address& address) const {
  address.target = target_->qp_num;
  address.key = std::bit_cast<decltype(address.key)>(key_);
}

std::uint32_t DcTarget::receive_queue() const {
  mlx5dv_srq queue{};
  queue.comp_mask = MLX5DV_SRQ_MASK_SRQN;
  mlx5dv_obj object{};
  object.srq = {receives_.get(), &queue};
  rdma::check(mlx5dv_init_obj(&object, MLX5DV_OBJ_SRQ), "look into a shared receive queue");
  return queue.srqn;
}

void Peers::set_peers(std::span<const std::byte> addresses, bool dc) {
  all_.resize(addresses.size() / sizeof(Address));
  std::memcpy(static_cast<void*>(all_.data()), addresses.data(), all_.size() * sizeof(Address));
  routes_.assign(all_.size(), std::nullopt);
  const rdma::Endpoint& mine = port_->path().endpoint;
  for (int peer = 0; peer < size(); ++peer) {
    const rdma::Endpoint& theirs = at(peer).endpoint;
    std::optional<std::string> problem = rdma::mismatch(mine, theirs);
    // A DCT's MTU is fixed before it knows who will send to it.
    if (!problem && dc && mine.mtu != theirs.mtu) {
      problem = fmt::format("their MTUs are {} and {}; make them equal, or use --transport rc",
                            mine.mtu, theirs.mtu);
    }
    if (problem) {
      throw Error(fmt::format("{} cannot reach the port of PE {}: {}",
                              rdma::describe(port_->path()), peer, *problem));
    }
  }
}

rdma::RcPeer Peers::connection(int peer, std::uint32_t number) const {
  return {at(peer).endpoint, number, static_cast<std::uint8_t>(at(peer).reads_in_flight)};
}

bool Peers::any_global() const {
  return std::ranges::any_of(all_, [&](const Address& peer) {
    return rdma::is_global(port_->path().endpoint, peer.endpoint);
  });
}

mlx5_wqe_av Peers::route(int peer) const {
  std::optional<mlx5_wqe_av>& known = routes_.at(peer);
  if (known) return *known;
  const rdma::Owned<ibv_ah> handle = port_->address_handle(at(peer).endpoint);
  mlx5dv_ah inside{};
  mlx5dv_obj object{};
  object.ah = {handle.get(), &inside};
  rdma::check(mlx5dv_init_obj(&object, MLX5DV_OBJ_AH), "look into an address handle");
  return known.emplace(*inside.av);
}

AddressVector Peers::dc_vector(int peer, bool compact) const {
  mlx5_wqe_av vector = route(peer);
  vector.key.dc_key = htobe64(std::bit_cast<std::uint64_t>(at(peer).key));
  vector.dqp_dct = htobe32(at(peer).target | (compact ? 0U : unsigned{MLX5_EXTENDED_UD_AV}));
  return std::bit_cast<AddressVector>(vector);
}

std::optional<int> Peers::owner_of(std::uint64_t dc_key) const {
  const auto found =
      std::ranges::find(all_, std::bit_cast<decltype(Address::key)>(dc_key), &Address::key);
  if (found == all_.end()) return std::nullopt;
  return static_cast<int>(found - all_.begin());
}

}  // namespace belfry::hal::mlx5
