// What the responder keeps for one queue pair or DC target: whom and what it admits, and the
// receives that messages are filling.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <utility>

#include "sim/model/completion_queue.hpp"
#include "sim/model/port.hpp"
#include "sim/model/receive_ring.hpp"

namespace belfry::sim {

/// Where a message lands.
struct Destination {
  ReceiveRing* ring = nullptr;  ///< Null if it takes no sends.
  CompletionQueue* completions = nullptr;
  std::uint32_t domain = 0;      ///< That of the keys that peers may use.
  std::uint32_t user_index = 0;  ///< Its CQEs carry this.
};

/// The SRQs of an XRC domain, by number.
using XrcDestinations = std::map<std::uint32_t, Destination>;

class Receiver {
 public:
  struct Setup {
    hal::QueueType transport = hal::QueueType::rc;  ///< That of its peers.
    Destination destination{};
    /// On XRC each message chooses among these instead.
    const XrcDestinations* xrc = nullptr;
    /// Moves the queue pair to the error state.
    std::function<void()> fail{};
  };

  struct Rules {
    std::uint64_t dc_key = 0;  ///< On UD, the Q_Key.
    hal::Access access{};
    /// Besides the standard two.
    bool masked_atomics = true;
    bool link_up = true;
    std::uint16_t partition = default_partition;
    std::uint32_t first_psn = 0;
    std::uint16_t mtu = 0;
    std::uint8_t rnr_timer = 0;
  };

  /// It serves `qpn` of `port` for as long as it lives.
  Receiver(Port& port, std::uint32_t qpn, Setup setup);
  ~Receiver();
  Receiver(const Receiver&) = delete;
  Receiver& operator=(const Receiver&) = delete;

  [[nodiscard]] hal::QueueType transport() const { return setup_.transport; }
  [[nodiscard]] const Rules& rules() const { return rules_; }
  void set_rules(const Rules& rules) { rules_ = rules; }

  [[nodiscard]] Refusal admit(const Request& request) const;
  /// Of an admitted request.
  [[nodiscard]] const Destination& destination(const Request& request) const {
    return setup_.xrc != nullptr ? setup_.xrc->at(request.srqn) : setup_.destination;
  }
  /// Takes an admitted packet of a send, or of a write with an immediate whose bytes are in place.
  Refusal deliver(const Request& request, const Window& payload);
  /// Fails the queue pair if the refusal is an error at this end too.
  void refused(const Request& request, Refusal refusal);
  /// Why refused() failed it, if it did.
  [[nodiscard]] Refusal failure() const { return failure_; }

  /// Completes, as flushed, the receives that are this queue pair's alone.
  void flush();

 private:
  using Sender = std::pair<Lid, std::uint32_t>;

  /// A receive that a message has taken.
  struct Filling {
    Receive receive;
    std::uint32_t srqn;
  };

  Refusal fill(const Receive& receive, const Request& request, const Window& payload);
  Refusal scatter(const Receive& receive, std::uint32_t domain, std::uint64_t offset, Window source,
                  std::uint64_t bytes);
  Refusal invalidate(const Request& request);
  bool complete(Completion completion, const Filling& filled) const;

  Port* port_;
  std::uint32_t qpn_;
  Setup setup_;
  Rules rules_;
  Refusal failure_ = Refusal::none;
  /// A DC target may be in the middle of a message from each initiator.
  std::map<Sender, Filling> filling_;
};

}  // namespace belfry::sim
