// An open port and its protection domain: what both real backends build their queues on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "hal/nic.hpp"
#include "hal/rdma/owned.hpp"
#include "hal/rdma/path.hpp"

namespace belfry::hal::rdma {

/// A packet is sent 7 times, 4.096 us << ack_timeout apart, so a dead peer fails a request after
/// 7.5 s or, on a device that stretches its timer, a few times that. With less, a busy SoftRoCE
/// host is taken for dead. The bootstrap notices a dead PE by itself, so it does not wait for this.
constexpr std::uint8_t ack_timeout = 18;
constexpr std::uint8_t retry_count = 6;  ///< rxe takes 7 to mean for ever.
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
unsigned access_flags(Access access);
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

  [[nodiscard]] Owned<ibv_ah> address_handle(const Endpoint& peer) const;

  /// Work requests call the first byte `address`, which must lie as far into its page as that byte.
  [[nodiscard]] Owned<ibv_mr> register_memory(std::span<std::byte> bytes, std::uint64_t address,
                                              Access access) const;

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
