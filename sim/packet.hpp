// What a requester and a responder say to each other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "hal/decoder.hpp"

namespace belfry::sim {

/// Names a NIC on the fabric. That of PE p is p + 1.
using Lid = std::uint16_t;

struct Request {
  hal::Verb verb;
  hal::QueueType transport;
  Lid from;
  Lid to;
  std::uint32_t from_qpn;
  std::uint32_t to_qpn;
  std::uint64_t dc_key;
  std::uint32_t key;
  std::uint64_t address;
  /// The length of the message from `address` on. All of it is checked, so that a message that is
  /// refused changes nothing.
  std::uint64_t remaining;
  /// The part of it that this packet carries or asks for.
  std::uint32_t bytes;
  hal::AtomicUpdate atomic;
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
};

struct Response {
  Refusal refusal = Refusal::none;
  std::uint64_t old_value = 0;  ///< Of an atomic's word.
};

/// How a requester reports a responder's refusal.
hal::Defect defect_of(const Request& request, Refusal refusal);

/// The reason for refusing a key, for either end.
std::string explain_memory(Refusal refusal, std::uint32_t key, std::uint64_t address,
                           std::uint64_t bytes);

}  // namespace belfry::sim
