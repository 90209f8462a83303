#include "sim/model/packet.hpp"

#include <fmt/core.h>

namespace belfry::sim {

std::string explain_memory(Refusal refusal, std::uint32_t key, std::uint64_t address,
                           std::uint64_t bytes) {
  if (refusal == Refusal::unknown_key) return fmt::format("key {:#x} is not registered", key);
  if (refusal == Refusal::access_denied) return fmt::format("key {:#x} forbids this access", key);
  if (refusal == Refusal::wrong_domain)
    return fmt::format("key {:#x} is of another protection domain", key);
  if (refusal == Refusal::bad_indirection)
    return fmt::format("key {:#x} points at a key that does not allow this access", key);
  return fmt::format("key {:#x} does not cover {} bytes at {:#x}", key, bytes, address);
}

hal::Defect defect_of(const Request& request, Refusal refusal, const std::string& peer) {
  using hal::Syndrome;
  const auto at_peer = [&](Syndrome syndrome, const std::string& reason) {
    return hal::Defect{syndrome, fmt::format("at {}, {}", peer, reason)};
  };
  // A packet that finds no queue to take it is dropped, so its sender just runs out of retries.
  const auto unanswered = [&](const char* reason) {
    return at_peer(Syndrome::retries_exceeded, fmt::format("QP {:#x} {}", request.to_qpn, reason));
  };
  switch (refusal) {
    case Refusal::none:
    case Refusal::no_such_port: break;
    case Refusal::own_link_down:
      return {Syndrome::retries_exceeded, fmt::format("its link to {} is down", peer)};
    case Refusal::link_down: return at_peer(Syndrome::retries_exceeded, "the link is down");
    case Refusal::key_revoked:
      return at_peer(Syndrome::remote_access, fmt::format("key {:#x} was revoked", request.key));
    case Refusal::no_such_queue: return unanswered("does not exist for this transport");
    case Refusal::queue_not_ready: return unanswered("is not connected, or has failed");
    case Refusal::connected_elsewhere: return unanswered("is connected to another queue pair");
    case Refusal::wrong_partition: return unanswered("shares no partition with the sender");
    case Refusal::wrong_psn: return unanswered("expects another packet sequence number");
    case Refusal::verb_disabled:
      return at_peer(Syndrome::remote_invalid_request,
                     fmt::format("QP {:#x} is not set up for this operation", request.to_qpn));
    case Refusal::receiver_not_ready:
      return at_peer(Syndrome::rnr_retries_exceeded, "no receive is posted");
    case Refusal::receive_too_short:
      return at_peer(Syndrome::remote_invalid_request, "the message is longer than its receive");
    case Refusal::receive_unusable:
      return at_peer(Syndrome::remote_operation, "the receive has a bad key or cannot complete");
    case Refusal::wrong_dc_key:
      return at_peer(Syndrome::remote_access, fmt::format("DC key {:#x} is wrong", request.dc_key));
    case Refusal::misaligned:
      return at_peer(Syndrome::remote_invalid_request,
                     fmt::format("an atomic of {} bytes is misaligned at {:#x}",
                                 request.atomic.bytes, request.address));
    case Refusal::wrong_qkey: return unanswered("has another Q_Key");
    case Refusal::wrong_mtu:
      // It is the end that takes the payload that sees packets of the wrong size.
      return at_peer(request.verb == hal::Verb::read ? Syndrome::bad_response
                                                     : Syndrome::remote_invalid_request,
                     fmt::format("the path MTU of QP {:#x} is not the sender's {} bytes",
                                 request.to_qpn, request.mtu));
    case Refusal::no_such_srq:
      return at_peer(Syndrome::remote_invalid_request,
                     fmt::format("the XRC domain has no SRQ {:#x}", request.srqn));
    case Refusal::not_invalidatable:
      return at_peer(Syndrome::remote_access,
                     fmt::format("key {:#x} cannot be invalidated by this peer", request.key));
    case Refusal::bad_indirection:
    case Refusal::unknown_key:
    case Refusal::wrong_domain:
    case Refusal::out_of_bounds:
    case Refusal::access_denied:
      return at_peer(Syndrome::remote_access,
                     explain_memory(refusal, request.key, request.address - request.offset,
                                    request.offset + request.remaining));
  }
  return {Syndrome::retries_exceeded, "no NIC has the address that it was sent to"};
}

}  // namespace belfry::sim
