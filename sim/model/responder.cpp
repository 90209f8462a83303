#include "sim/model/responder.hpp"

#include <atomic>
#include <mutex>

#include "hal/nic/soft/atomic_unit.hpp"

#include "sim/model/receiver.hpp"
#include "sim/model/withheld.hpp"

namespace belfry::sim {
namespace {

using hal::Verb;

Refusal check_queue(PortState& port, const Receiver* receiver, const Request& request) {
  const std::atomic<QueueEntry>* shared = port.queue(request.to_qpn);
  if (shared == nullptr) return Refusal::no_such_queue;
  const QueueEntry entry = shared->load();
  if (receiver != nullptr && receiver->transport() != request.transport)
    return Refusal::no_such_queue;
  if (request.transport == hal::QueueType::dci) {
    if (entry.state != QueueState::target) return Refusal::no_such_queue;
    const std::uint64_t key = receiver != nullptr ? receiver->rules().dc_key : port.dc_key;
    return request.dc_key == key ? Refusal::none : Refusal::wrong_dc_key;
  }
  if (entry.state == QueueState::unconnected || entry.state == QueueState::failed) {
    return Refusal::queue_not_ready;
  }
  if (entry.state != QueueState::connected && entry.state != QueueState::receiving)
    return Refusal::no_such_queue;
  if (request.transport == hal::QueueType::ud) return Refusal::none;
  const bool ours = entry.peer == request.from && entry.peer_qpn == request.from_qpn;
  return ours ? Refusal::none : Refusal::connected_elsewhere;
}

std::uint64_t apply(Port& port, const Window& word, const hal::AtomicUpdate& update) {
  std::unique_lock lock(port.atomic_unit(), std::defer_lock);
  // As on a real NIC, this is then atomic only against the NIC's own.
  if (word.owner.is_real_gpu() && !word.shares_atomics) lock.lock();
  if (word.withheld != nullptr) word.withheld->will_read({word.bytes, update.bytes});
  return hal::apply_atomic(word.bytes, update, word.owner, word.shares_atomics);
}

/// A write or read through an indirect key.
[[gnu::cold]] Response access_pieces(Port& port, const Request& request, Window payload,
                                     std::uint32_t domain) {
  return {
      port.for_each_piece(request.key, request.address, request.bytes, remote_right(request.verb),
                          domain, [&](const Window& piece, std::uint64_t bytes) {
                            const bool writes = request.verb == Verb::write;
                            move_bytes(writes ? piece : payload, writes ? payload : piece, bytes);
                            payload.bytes += bytes;
                          })};
}

std::optional<Response> access_memory(Port& port, const Request& request, const Window& payload,
                                      std::uint32_t domain) {
  // The key of an empty message is not looked at.
  if (request.remaining == 0) return Response{};

  if (port.state().keys_revoked) return Response{Refusal::key_revoked};
  Window memory = port.open(request.key, request.address - request.offset,
                            request.offset + request.remaining, remote_right(request.verb), domain);
  if (memory.refusal != Refusal::none) return Response{memory.refusal};
  if (memory.bytes == nullptr) return std::nullopt;
  if (memory.piece != 0) {
    const std::uint32_t bound_to = port.indirect_key(request.key)->qpn;
    if (bound_to != IndirectKey::any_queue && bound_to != request.to_qpn)
      return Response{Refusal::access_denied};
    if (request.verb != Verb::atomic) return access_pieces(port, request, payload, domain);
    if (memory.piece != request.atomic.bytes) return Response{Refusal::misaligned};
  }
  memory.bytes += request.offset;

  if (request.verb == Verb::atomic) {
    const auto place = reinterpret_cast<std::uintptr_t>(memory.bytes);
    if ((request.address | place) % request.atomic.bytes != 0) return Response{Refusal::misaligned};
    return Response{.old_value = apply(port, memory, request.atomic)};
  }
  const Window& to = request.verb == Verb::write ? memory : payload;
  const Window& from = request.verb == Verb::write ? payload : memory;
  hal::GpuCopier* copier = payload.owner.is_real_gpu() ? port.gpu_copier() : nullptr;
  if (copier != nullptr && copier->gpu().is(to.owner) && copier->gpu().is(from.owner)) {
    copier->copy(to.bytes, from.bytes, request.bytes);
  } else {
    move_bytes(to, from, request.bytes);
  }
  return Response{};
}

}  // namespace

std::optional<Response> respond(Port& port, const Request& request, const Window& payload) {
  if (port.state().link_down) return Response{Refusal::link_down};
  const auto found = port.receivers().find(request.to_qpn);
  Receiver* receiver = found != port.receivers().end() ? found->second : nullptr;
  if (const Refusal refusal = check_queue(port.state(), receiver, request);
      refusal != Refusal::none) {
    return Response{refusal};
  }
  if (receiver == nullptr) {
    if (request.needs_receive()) return Response{Refusal::verb_disabled};
    return access_memory(port, request, payload, 0);
  }

  std::optional<Response> response = Response{receiver->admit(request)};
  if (response->refusal == Refusal::none && request.verb != Verb::send) {
    response = access_memory(port, request, payload, receiver->destination(request).domain);
    if (!response) return std::nullopt;
  }
  if (response->refusal == Refusal::none && request.needs_receive()) {
    response->refusal = receiver->deliver(request, payload);
  }
  response->rnr_timer = receiver->rules().rnr_timer;
  receiver->refused(request, response->refusal);
  return response;
}

}  // namespace belfry::sim
