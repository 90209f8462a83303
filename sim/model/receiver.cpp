#include "sim/model/receiver.hpp"

#include <algorithm>

namespace belfry::sim {
namespace {

using hal::Syndrome;
using hal::Verb;

bool share_partition(std::uint16_t one, std::uint16_t other) {
  constexpr std::uint16_t full_member = 0x8000;
  return (one & ~full_member) != 0 && ((one ^ other) & ~full_member) == 0 &&
         ((one | other) & full_member) != 0;
}

}  // namespace

Receiver::Receiver(Port& port, std::uint32_t qpn, ReceiveRing* ring, CompletionQueue& completions)
    : port_(&port), qpn_(qpn), ring_(ring), completions_(&completions) {
  port.receivers()[qpn] = this;
}

Receiver::~Receiver() { port_->receivers().erase(qpn_); }

Refusal Receiver::admit(const Request& request) const {
  if (!rules_.link_up) return Refusal::no_such_port;
  if (!share_partition(request.partition, rules_.partition)) return Refusal::wrong_partition;
  if (request.transport == hal::QueueType::rc && request.first_psn != rules_.first_psn) {
    return Refusal::wrong_psn;
  }
  if (request.verb != Verb::send && !(rules_.access.*remote_right(request.verb))) {
    return Refusal::verb_disabled;
  }
  if (request.verb == Verb::atomic && !rules_.masked_atomics && !is_standard(request.atomic)) {
    return Refusal::verb_disabled;
  }
  const bool takes_receive = request.needs_receive() && request.offset == 0;
  if (takes_receive && (ring_ == nullptr || ring_->is_empty())) return Refusal::receiver_not_ready;
  return Refusal::none;
}

Refusal Receiver::deliver(const Request& request, const Window& payload) {
  const Sender sender{request.from, request.from_qpn};
  // A sender that starts again has given up its last message, whose receive is still free.
  if (request.offset == 0 && !filling_.contains(sender)) filling_[sender] = ring_->take();
  const auto found = filling_.find(sender);
  if (found == filling_.end()) return Refusal::wrong_psn;

  const bool is_send = request.verb == Verb::send;
  const Refusal refusal = is_send ? scatter(found->second, request, payload) : Refusal::none;
  if (refusal == Refusal::none && request.bytes != request.remaining) return refusal;

  Completion completion{
      .kind = is_send ? Completion::Kind::received_send : Completion::Kind::received_write,
      .bytes = static_cast<std::uint32_t>(request.offset + request.remaining),
      .immediate = request.immediate,
      .solicited = request.solicited,
      .from = request.from,
      .from_qpn = request.from_qpn};
  if (refusal == Refusal::receive_too_short) completion.syndrome = Syndrome::local_length;
  if (refusal == Refusal::receive_unusable) completion.syndrome = Syndrome::local_protection;
  const bool completed = complete(completion, found->second);
  filling_.erase(found);
  return completed ? refusal : Refusal::receive_unusable;
}

Refusal Receiver::scatter(const Receive& receive, const Request& request, const Window& payload) {
  std::uint64_t room = 0;
  for (const hal::Buffer& buffer : receive.buffers) room += buffer.bytes;
  if (request.offset + request.remaining > room) return Refusal::receive_too_short;

  std::uint64_t skip = request.offset;
  std::uint64_t left = request.bytes;
  Window source = payload;
  for (const hal::Buffer& buffer : receive.buffers) {
    const std::uint64_t skipped = std::min<std::uint64_t>(skip, buffer.bytes);
    const std::uint64_t bytes = std::min(left, buffer.bytes - skipped);
    skip -= skipped;
    if (bytes == 0) continue;
    const Window place = port_->open(buffer.key, buffer.address + skipped, bytes,
                                     &hal::Access::local_write, ring_->layout().domain);
    if (place.refusal != Refusal::none) return Refusal::receive_unusable;
    move_bytes(place, source, bytes);
    source.bytes += bytes;
    left -= bytes;
  }
  return Refusal::none;
}

void Receiver::refused(const Request& request, Refusal refusal) {
  if (refusal == Refusal::none || request.transport != hal::QueueType::rc) return;
  const Syndrome syndrome = defect_of(request, refusal, {}).syndrome;
  if (syndrome == Syndrome::retries_exceeded || syndrome == Syndrome::rnr_retries_exceeded) return;
  failure_ = refusal;
  *port_->state().queue(qpn_) = {QueueState::failed, 0, 0};
}

void Receiver::flush() {
  const Completion flushed{.kind = Completion::Kind::received_send, .syndrome = Syndrome::flushed};
  for (const auto& [sender, receive] : filling_) complete(flushed, receive);
  filling_.clear();
  if (ring_ == nullptr || ring_->layout().shared) return;
  while (!ring_->is_empty()) complete(flushed, ring_->take());
}

bool Receiver::complete(Completion completion, const Receive& receive) {
  if (completions_->would_overrun()) return false;
  completion.qpn = qpn_;
  completion.user_index = rules_.user_index;
  completion.wqe_index = receive.index;
  completions_->push(completion);
  return true;
}

}  // namespace belfry::sim
