// What a requester and a responder say to each other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "hal/nic/soft/decoder.hpp"

namespace belfry::sim {

/// Names a NIC on the fabric. That of PE p is p + 1.
using Lid = std::uint16_t;

/// The top bit of a partition key makes a full member. Two limited members cannot talk.
constexpr std::uint16_t default_partition = 0xffff;

/// What a datagram's receiver learns of the way that it came.
struct Route {
  enum class Header : std::uint8_t { none, grh, ipv4 };

  Header header;
  std::uint8_t service_level;
  std::uint8_t traffic_class;
  std::uint8_t hop_limit;
  std::uint32_t flow_label;
};

/// Whether the requester is told of a packet that is refused or lost.
constexpr bool is_reliable(hal::QueueType transport) {
  return transport != hal::QueueType::ud && transport != hal::QueueType::uc;
}

struct Request {
  hal::Verb verb;
  hal::QueueType transport;
  Lid from;
  Lid to;
  std::uint32_t from_qpn;
  std::uint32_t to_qpn;
  std::uint64_t dc_key;  ///< On UD, the Q_Key.
  std::uint32_t key;
  std::uint64_t address;
  /// The length of the message from `address` on. The whole message is checked with each packet, so
  /// that one that is refused changes nothing.
  std::uint64_t remaining;
  /// The part of it that this packet carries or asks for.
  std::uint32_t bytes;
  hal::AtomicUpdate atomic;
  /// Where this packet lies in the message.
  std::uint64_t offset = 0;
  std::optional<std::uint32_t> immediate{};
  bool solicited = false;
  std::uint16_t partition = default_partition;
  /// The sequence number that the sender began with. No packet is lost, so it need not advance.
  std::uint32_t first_psn = 0;
  /// The size of the packets that a card would cut the message into.
  std::uint16_t mtu = 0;
  bool invalidates = false;  ///< A send, of `key`.
  std::uint32_t srqn = 0;    ///< On XRC.
  Route route{};             ///< On UD.

  [[nodiscard]] bool carries_payload() const {
    return verb == hal::Verb::write || verb == hal::Verb::send;
  }
  [[nodiscard]] bool needs_receive() const { return verb == hal::Verb::send || immediate; }
};

/// Why a NIC would not do something. A real one sends only the syndrome.
enum class Refusal : std::uint8_t {
  none,
  no_such_port,
  no_such_queue,
  queue_not_ready,
  connected_elsewhere,
  wrong_dc_key,
  unknown_key,
  out_of_bounds,
  access_denied,
  misaligned,
  wrong_partition,
  wrong_psn,
  wrong_domain,
  verb_disabled,
  receiver_not_ready,
  receive_too_short,
  receive_unusable,
  // Only injected faults cause these.
  own_link_down,
  link_down,
  key_revoked,
  // Only the virtual device has these.
  wrong_qkey,
  wrong_mtu,
  no_such_srq,
  not_invalidatable,
  bad_indirection,
};

struct Response {
  Refusal refusal = Refusal::none;
  std::uint64_t old_value = 0;  ///< Of an atomic's word.
  std::uint8_t rnr_timer = 0;   ///< How long to stay away from a receiver that is not ready, coded.
};

/// What a queue and a key must grant for a write, read or atomic.
constexpr bool hal::Access::* remote_right(hal::Verb verb) {
  if (verb == hal::Verb::write) return &hal::Access::remote_write;
  return verb == hal::Verb::read ? &hal::Access::remote_read : &hal::Access::remote_atomic;
}

constexpr bool brings_data_back(hal::Verb verb) {
  return verb == hal::Verb::read || verb == hal::Verb::atomic;
}

/// Whether it is one of InfiniBand's two atomics, and not a masked one.
constexpr bool is_standard(const hal::AtomicUpdate& update) {
  const bool unmasked =
      update.adds ? update.boundary == 0 : (update.swap_mask & update.compare_mask) == ~0ULL;
  return update.bytes == 8 && unmasked;
}

/// What the key of a local buffer must grant, if anything.
constexpr bool hal::Access::* local_right(hal::Verb verb) {
  return brings_data_back(verb) ? &hal::Access::local_write : nullptr;
}

/// How a requester reports a responder's refusal.
hal::Defect defect_of(const Request& request, Refusal refusal, const std::string& peer);

/// The reason for refusing a key, for either end.
std::string explain_memory(Refusal refusal, std::uint32_t key, std::uint64_t address,
                           std::uint64_t bytes);

}  // namespace belfry::sim
