// What the responder keeps for one queue pair or DC target: whom and what it admits, and the
// receives that messages are filling.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "sim/model/completion_queue.hpp"
#include "sim/model/port.hpp"
#include "sim/model/receive_ring.hpp"

namespace belfry::sim {

class Receiver {
 public:
  struct Rules {
    std::uint32_t domain = 0;
    std::uint32_t user_index = 0;  ///< Its CQEs carry this.
    std::uint64_t dc_key = 0;
    hal::Access access{};
    /// Besides the standard two.
    bool masked_atomics = true;
    bool link_up = true;
    std::uint16_t partition = default_partition;
    std::uint32_t first_psn = 0;
    std::uint8_t rnr_timer = 0;
  };

  /// It serves `qpn` of `port` for as long as it lives. `ring` is null if it takes no sends.
  Receiver(Port& port, std::uint32_t qpn, ReceiveRing* ring, CompletionQueue& completions);
  ~Receiver();
  Receiver(const Receiver&) = delete;
  Receiver& operator=(const Receiver&) = delete;

  [[nodiscard]] const Rules& rules() const { return rules_; }
  void set_rules(const Rules& rules) { rules_ = rules; }

  [[nodiscard]] Refusal admit(const Request& request) const;
  /// Takes an admitted packet of a send, or of a write with an immediate whose bytes are in place.
  Refusal deliver(const Request& request, const Window& payload);
  /// Fails a connected queue pair if the refusal is one that its peer is told of as an error.
  void refused(const Request& request, Refusal refusal);
  /// Why refused() failed it, if it did.
  [[nodiscard]] Refusal failure() const { return failure_; }

  /// Completes, as flushed, the receives that are this queue pair's alone.
  void flush();

 private:
  using Sender = std::pair<Lid, std::uint32_t>;

  Refusal scatter(const Receive& receive, const Request& request, const Window& payload);
  bool complete(Completion completion, const Receive& receive);

  Port* port_;
  std::uint32_t qpn_;
  ReceiveRing* ring_;
  CompletionQueue* completions_;
  Rules rules_;
  Refusal failure_ = Refusal::none;
  /// A DC target may be in the middle of a message from each initiator.
  std::map<Sender, Receive> filling_;
};

}  // namespace belfry::sim
