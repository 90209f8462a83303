// A queue pair as the firmware knows it, whether the kernel or DEVX made it. It holds the model's
// requester and receiver, and keeps the port's entry in step with its state.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <memory>
#include <optional>

#include "sim/model/address.hpp"
#include "sim/model/receiver.hpp"
#include "sim/model/requester.hpp"
#include "sim/vnic/objects.hpp"
#include "sim/vnic/uar.hpp"

namespace belfry::sim::vnic {

enum class Transport : std::uint8_t { rc, dci, dct, ud, uc, xrc_send, xrc_receive };

/// Whether it has one peer, which its attributes name.
constexpr bool is_connected(Transport transport) {
  return transport != Transport::dci && transport != Transport::dct && transport != Transport::ud;
}

class Qp final : public Object {
 public:
  static constexpr const char* kind = "queue pair";

  struct Setup {
    Transport transport = Transport::rc;
    std::shared_ptr<Domain> domain{};
    std::shared_ptr<Cq> send_cq{};
    std::shared_ptr<Cq> receive_cq{};
    std::shared_ptr<Srq> srq{};
    std::shared_ptr<XrcDomain> xrc_domain{};  ///< In place of the four above.
    std::shared_ptr<Uar> uar{};
    /// The receive ring, if there is one, and then the send ring.
    Place rings{};
    Place dbrec{};
    std::uint32_t send_depth = 0;
    std::uint32_t receive_depth = 0;
    std::uint32_t receive_stride = 0;
    std::uint32_t user_index = 0;
    std::uint64_t dc_key = 0;
    bool migrated = true;  ///< pm_state.
    Events events{};
    // Only to answer queries with.
    ibv_qp_cap capacity{};
    bool signals_all = false;

    [[nodiscard]] std::uint64_t receive_bytes() const {
      return std::uint64_t{receive_depth} * receive_stride;
    }
    /// Refuses sizes that the device does not support.
    [[nodiscard]] std::uint64_t ring_bytes() const;
  };

  /// What state changes set.
  struct Attributes : ibv_qp_attr {
    /// Whether it answers them. The kernel always allows them.
    bool masked_atomics = true;
    /// 0 if the kernel has chosen, as the next one is.
    std::uint16_t udp_source_port = 0;
    std::uint8_t bond_port = 0;
    /// False if frames to the peer would go to another Ethernet address than its own.
    bool peer_resolved = true;
  };

  Qp(Device& device, Setup setup);
  ~Qp() override;

  [[nodiscard]] const Setup& setup() const { return setup_; }
  [[nodiscard]] std::uint32_t qpn() const { return qpn_; }
  /// Its qp_state is the present one.
  [[nodiscard]] Attributes attributes() const;
  /// Moves to `next.qp_state`, which the caller has found to be allowed. Refuses bad values.
  void change(const Attributes& next);
  /// As if the hardware had found something wrong.
  void fail();

  bool step() override;

 private:
  void check(const Attributes& next) const;
  void start();
  void configure();
  void start_requester();
  void set_entry(QueueEntry entry);
  /// Gives whether the doorbell record may have moved.
  bool take_doorbells();
  void check_record(const hal::WqeControl& doorbell) const;
  void announce_failure();
  void raise(ibv_event_type type, FirmwareEvent event);
  void log_ready() const;
  [[nodiscard]] Lid peer() const;
  [[nodiscard]] bool has_failed() const { return entry_->load().state == QueueState::failed; }

  Device* device_;
  Setup setup_;
  std::uint32_t qpn_;
  std::atomic<QueueEntry>* entry_;
  Attributes attributes_{};
  std::optional<ReceiveRing> receive_ring_;
  std::optional<Receiver> receiver_;
  std::optional<Requester> requester_;
  Requester::Path path_;
  Rung rung_;
  /// What a reset has left in the send record. Only the queue's own doorbell makes it count.
  std::optional<std::uint32_t> stale_record_;
  bool was_started_ = false;
  std::uint64_t wqes_counted_ = 0;
  bool explored_ = false;  ///< The explorer has yet to finish what was rung for.
  bool failure_announced_ = false;
};

/// Refuses an address that the port cannot send to. Gives it as the model's type.
Gid check_address(const Device& device, const ibv_ah_attr& address);

}  // namespace belfry::sim::vnic
