#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "hal/nic/nic.hpp"
#include "hal/nic/soft/decoder.hpp"
#include "sim/model/packet.hpp"

namespace belfry::sim {

/// Is shown all that one NIC is told and all that it does. Calls about one queue come in order, but
/// those about different queues may come from several threads at once. WQEBBs are running counts.
class TraceHooks {
 public:
  /// No packet that a tap sees is longer.
  static constexpr std::uint32_t most_packet_bytes = 256 << 10;

  virtual ~TraceHooks() = default;

  virtual void key_added(std::uint32_t key, const hal::Region& region) = 0;
  /// A virtual device's key is new, or has changed.
  virtual void key_set(std::uint32_t key, std::uint64_t address, std::uint64_t bytes,
                       const hal::Access& access, std::uint32_t domain) = 0;
  virtual void key_removed(std::uint32_t key) = 0;
  virtual void target_created(std::uint32_t qpn) = 0;
  virtual void queues_created(std::uint32_t first_qpn, const hal::QueueRequest& request) = 0;
  virtual void queue_connected(std::uint32_t qpn, Lid peer, std::uint32_t peer_qpn) = 0;
  virtual void queues_destroyed(std::uint32_t first_qpn) = 0;

  /// The two words as the NIC found them in memory.
  virtual void rung(std::uint32_t qpn, std::uint64_t doorbell, std::uint32_t dbrec) = 0;
  /// `injected` is the syndrome with which a fault fails it, or none.
  virtual void fetched(std::uint32_t qpn, std::uint64_t wqebb, std::span<const std::byte> wqe,
                       hal::Syndrome injected) = 0;
  /// A part of the WQE at `wqebb` has been answered. `data` is what a write carried, or what a read
  /// or an atomic brought back. It is empty after a refusal. A packet that is sent again is
  /// shown only once, with its last answer.
  virtual void answered(std::uint64_t wqebb, const Request& request, const Response& response,
                        std::span<const std::byte> data) = 0;
  /// The oldest WQE in flight is done with. `cqe` is null if it gets none.
  virtual void completed(std::uint32_t qpn, std::uint64_t wqebb, const hal::mlx5::Cqe* cqe) = 0;
  /// Software has broken a rule, and the queue has stopped.
  virtual void halted(std::uint32_t qpn, std::string_view mistake) = 0;
  /// An injected fault has struck.
  virtual void struck(std::string_view fault) = 0;
};

}  // namespace belfry::sim
