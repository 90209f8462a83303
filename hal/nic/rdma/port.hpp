// An open port and its protection domain: what both real backends build their queues on.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

#include "hal/nic/nic.hpp"
#include "hal/nic/rdma/owned.hpp"
#include "hal/nic/rdma/path.hpp"

namespace belfry::hal::rdma {

constexpr std::uint8_t rnr_retry_forever = 7;
constexpr std::uint8_t rnr_timer = 12;  ///< 0.64 ms.

/// The other end of a reliable connection.
struct RcPeer {
  Endpoint endpoint;
  std::uint32_t number = 0;
  /// Its Port::reads_in_flight().
  std::uint8_t reads_in_flight = 1;
};

ibv_mtu mtu_code(std::uint32_t bytes);
unsigned access_flags(Access access, bool relaxed = false);
ibv_ah_attr address_of(const Path& mine, const Endpoint& theirs);

/// Everything made from it must be destroyed first. Each call throws Error with cause and remedy.
class Port {
 public:
  explicit Port(Path path);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] ibv_context* context() const { return context_.get(); }
  [[nodiscard]] ibv_pd* domain() const { return domain_.get(); }
  [[nodiscard]] const ibv_device_attr& limits() const { return limits_; }
  /// How many reads and atomics one connection can have outstanding, in either direction.
  [[nodiscard]] std::uint8_t reads_in_flight() const;

  /// Whether it is SoftRoCE.
  [[nodiscard]] bool is_software() const;

  /// A packet is sent again after 4.096 us << ack_timeout(), up to retry_count() times.
  [[nodiscard]] std::uint8_t ack_timeout() const;
  [[nodiscard]] std::uint8_t retry_count() const;
  /// What those two come to. A device may stretch its timer.
  [[nodiscard]] std::chrono::milliseconds patience() const;

  [[nodiscard]] Owned<ibv_ah> address_handle(const Endpoint& peer) const;

  /// Work requests call the first byte `address`, which must lie as far into its page as that byte.
  [[nodiscard]] Owned<ibv_mr> register_memory(std::span<std::byte> bytes, std::uint64_t address,
                                              Access access, bool relaxed = false) const;

  /// Moves a new RC queue pair to INIT, where it takes receives.
  void initialize(ibv_qp& pair, Access access) const;
  /// Moves it on to RTS. Both ends start at packet number 0.
  void connect(ibv_qp& pair, const RcPeer& peer) const;

 private:
  Path path_;
  Owned<ibv_context> context_;
  Owned<ibv_pd> domain_;
  ibv_device_attr limits_{};
};

}  // namespace belfry::hal::rdma
