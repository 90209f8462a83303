// How this PE is reached, and how it reaches the others.
#pragma once

#include <infiniband/mlx5dv.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "hal/nic/rdma/port.hpp"

namespace belfry::hal::mlx5 {

/// What a PE tells all the others. It has no padding.
struct Address {
  rdma::Endpoint endpoint{};
  std::uint32_t reads_in_flight = 0;
  std::uint32_t target = 0;  ///< The DCT's number. It and the key are 0 on RC.
  std::array<std::uint32_t, 2> key{};
  /// The queue pairs that probe the next PE, and that the previous one probes.
  std::uint32_t prober = 0;
  std::uint32_t probed = 0;
};

/// The one DCT through which all DC initiators reach this PE.
class DcTarget {
 public:
  explicit DcTarget(const rdma::Port& port);

  void describe(Address& address) const;
  /// The number of its shared receive queue, on which nothing is ever received.
  [[nodiscard]] std::uint32_t receive_queue() const;

 private:
  std::uint64_t key_;
  rdma::Owned<ibv_cq> completions_;
  rdma::Owned<ibv_srq> receives_;
  rdma::Owned<ibv_qp> target_;
};

class Peers {
 public:
  explicit Peers(const rdma::Port& port) : port_(&port) {}

  /// Takes every PE's Address. Throws Error if one cannot be reached from here.
  void set_peers(std::span<const std::byte> addresses, bool dc);

  [[nodiscard]] int size() const { return static_cast<int>(all_.size()); }
  [[nodiscard]] const Address& at(int peer) const { return all_.at(peer); }
  [[nodiscard]] rdma::RcPeer connection(int peer, std::uint32_t number) const;
  /// Whether the way to any of them needs a global route header.
  [[nodiscard]] bool any_global() const;

  /// The way from this port to a peer's, as the kernel resolves it.
  [[nodiscard]] mlx5_wqe_av route(int peer) const;
  [[nodiscard]] AddressVector dc_vector(int peer, bool compact) const;
  [[nodiscard]] std::optional<int> owner_of(std::uint64_t dc_key) const;

 private:
  const rdma::Port* port_;
  std::vector<Address> all_;
  /// Resolving one takes a call to the kernel, and a peer has many queues. Start-up fills it in.
  mutable std::vector<std::optional<mlx5_wqe_av>> routes_;
};

}  // namespace belfry::hal::mlx5
