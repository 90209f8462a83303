#include "sim/model/receiver.hpp"

#include <algorithm>

#include "sim/model/address.hpp"

namespace belfry::sim {
namespace {

using hal::QueueType;
using hal::Syndrome;
using hal::Verb;

bool share_partition(std::uint16_t one, std::uint16_t other) {
  constexpr std::uint16_t full_member = 0x8000;
  return (one & ~full_member) != 0 && ((one ^ other) & ~full_member) == 0 &&
         ((one | other) & full_member) != 0;
}

}  // namespace

Receiver::Receiver(Port& port, std::uint32_t qpn, Setup setup)
    : port_(&port), qpn_(qpn), setup_(std::move(setup)) {
  port.receivers()[qpn] = this;
}

Receiver::~Receiver() { port_->receivers().erase(qpn_); }

Refusal Receiver::admit(const Request& request) const {
  if (!rules_.link_up) return Refusal::no_such_port;
  if (!share_partition(request.partition, rules_.partition)) return Refusal::wrong_partition;
  const bool connected = transport() != QueueType::dci && transport() != QueueType::ud;
  if (connected && is_reliable(transport()) && request.first_psn != rules_.first_psn)
    return Refusal::wrong_psn;
  if (transport() == QueueType::ud && request.dc_key != rules_.dc_key) return Refusal::wrong_qkey;
  // Every packet of a message but its last must have exactly the MTU's size.
  if (connected && request.mtu != rules_.mtu &&
      request.offset + request.remaining > std::min(request.mtu, rules_.mtu)) {
    return Refusal::wrong_mtu;
  }
  if (request.verb != Verb::send && !(rules_.access.*remote_right(request.verb))) {
    return Refusal::verb_disabled;
  }
  if (request.verb == Verb::atomic && !rules_.masked_atomics && !is_standard(request.atomic)) {
    return Refusal::verb_disabled;
  }
  if (setup_.xrc != nullptr && !setup_.xrc->contains(request.srqn)) return Refusal::no_such_srq;
  const ReceiveRing* ring = destination(request).ring;
  const bool takes_receive = request.needs_receive() && request.offset == 0;
  if (takes_receive && (ring == nullptr || ring->is_empty())) return Refusal::receiver_not_ready;
  return Refusal::none;
}

Refusal Receiver::deliver(const Request& request, const Window& payload) {
  const Sender sender{request.from, request.from_qpn};
  // A sender that starts again has given up its last message, whose receive is still free.
  if (request.offset == 0 && !filling_.contains(sender))
    filling_[sender] = {destination(request).ring->take(), request.srqn};
  const auto found = filling_.find(sender);
  if (found == filling_.end()) return Refusal::wrong_psn;

  const bool is_send = request.verb == Verb::send;
  Refusal refusal = is_send ? fill(found->second.receive, request, payload) : Refusal::none;
  if (refusal == Refusal::none && request.bytes != request.remaining) return refusal;
  if (refusal == Refusal::none && request.invalidates) refusal = invalidate(request);

  const Route& route = request.route;
  constexpr std::uint8_t udp_over_ipv4 = 0b1010;
  Completion completion{
      .kind = is_send ? Completion::Kind::received_send : Completion::Kind::received_write,
      .bytes = static_cast<std::uint32_t>(request.offset + request.remaining +
                                          (transport() == QueueType::ud ? sizeof(Grh) : 0)),
      .immediate = request.immediate,
      .solicited = request.solicited,
      .from = request.from,
      .from_qpn = request.from_qpn,
      .invalidated_key = request.invalidates ? std::optional(request.key) : std::nullopt,
      .has_grh = route.header != Route::Header::none,
      .service_level = route.header == Route::Header::ipv4 ? udp_over_ipv4 : route.service_level};
  if (refusal == Refusal::receive_too_short) completion.syndrome = Syndrome::local_length;
  if (refusal == Refusal::receive_unusable) completion.syndrome = Syndrome::local_protection;
  if (refusal == Refusal::not_invalidatable) completion.syndrome = Syndrome::local_access;
  const bool completed = complete(completion, found->second);
  filling_.erase(found);
  return completed ? refusal : Refusal::receive_unusable;
}

Refusal Receiver::fill(const Receive& receive, const Request& request, const Window& payload) {
  // A datagram leaves room for a GRH whether or not it has one.
  const std::uint64_t offset = transport() == QueueType::ud ? sizeof(Grh) : request.offset;
  std::uint64_t room = 0;
  for (const hal::Buffer& buffer : receive.buffers) room += buffer.bytes;
  if (offset + request.remaining > room) return Refusal::receive_too_short;

  const std::uint32_t domain = destination(request).ring->layout().domain;
  if (request.route.header != Route::Header::none) {
    Grh grh = grh_of(request);
    if (const Refusal refusal = scatter(receive, domain, 0, {.bytes = grh.data()}, grh.size());
        refusal != Refusal::none) {
      return refusal;
    }
  }
  return scatter(receive, domain, offset, payload, request.bytes);
}

Refusal Receiver::scatter(const Receive& receive, std::uint32_t domain, std::uint64_t offset,
                          Window source, std::uint64_t bytes) {
  const auto store = [&](const Window& place, std::uint64_t piece) {
    move_bytes(place, source, piece);
    source.bytes += piece;
  };
  for (const hal::Buffer& buffer : receive.buffers) {
    const std::uint64_t skipped = std::min<std::uint64_t>(offset, buffer.bytes);
    const std::uint64_t taken = std::min(bytes, buffer.bytes - skipped);
    offset -= skipped;
    bytes -= taken;
    if (port_->for_each_piece(buffer.key, buffer.address + skipped, taken,
                              &hal::Access::local_write, domain, store) != Refusal::none) {
      return Refusal::receive_unusable;
    }
  }
  return Refusal::none;
}

Refusal Receiver::invalidate(const Request& request) {
  IndirectKey* key = port_->indirect_key(request.key);
  if (key == nullptr || key->key != request.key || !key->remotely_invalidatable ||
      key->domain != destination(request).domain ||
      (key->qpn != IndirectKey::any_queue && key->qpn != qpn_)) {
    return Refusal::not_invalidatable;
  }
  key->free = true;
  key->qpn = IndirectKey::any_queue;
  port_->note_change(*key);
  return Refusal::none;
}

void Receiver::refused(const Request& request, Refusal refusal) {
  if (refusal == Refusal::none || transport() == QueueType::dci) return;
  const Syndrome syndrome = defect_of(request, refusal, {}).syndrome;
  if (syndrome == Syndrome::retries_exceeded || syndrome == Syndrome::rnr_retries_exceeded ||
      syndrome == Syndrome::bad_response) {
    return;
  }
  // Where nobody is told of it, a bad request is only dropped.
  if (!is_reliable(transport()) && refusal != Refusal::receive_too_short &&
      refusal != Refusal::receive_unusable) {
    return;
  }
  failure_ = refusal;
  setup_.fail();
}

void Receiver::flush() {
  const Completion flushed{.kind = Completion::Kind::received_send, .syndrome = Syndrome::flushed};
  for (const auto& [sender, filled] : filling_) complete(flushed, filled);
  filling_.clear();
  ReceiveRing* ring = setup_.destination.ring;
  if (ring == nullptr || ring->layout().shared) return;
  while (!ring->is_empty()) complete(flushed, {ring->take(), 0});
}

bool Receiver::complete(Completion completion, const Filling& filled) const {
  if (setup_.xrc != nullptr && !setup_.xrc->contains(filled.srqn)) return false;
  const Destination& to = setup_.xrc != nullptr ? setup_.xrc->at(filled.srqn) : setup_.destination;
  if (to.completions->would_overrun()) return false;
  completion.qpn = qpn_;
  completion.user_index = to.user_index;
  completion.wqe_index = filled.receive.index;
  to.completions->push(completion);
  return true;
}

}  // namespace belfry::sim
