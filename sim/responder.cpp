#include "sim/responder.hpp"

#include <atomic>

namespace belfry::sim {
namespace {

using hal::Verb;

Refusal check_queue(PortState& port, const Request& request) {
  const std::atomic<QueueEntry>* slot = port.queue(request.to_qpn);
  if (slot == nullptr) return Refusal::no_such_queue;
  const QueueEntry entry = slot->load();
  if (request.transport == hal::QueueType::dci) {
    if (entry.state != QueueState::target) return Refusal::no_such_queue;
    return request.dc_key == port.dc_key ? Refusal::none : Refusal::wrong_dc_key;
  }
  if (entry.state == QueueState::unconnected || entry.state == QueueState::failed) {
    return Refusal::queue_not_ready;
  }
  if (entry.state != QueueState::connected) return Refusal::no_such_queue;
  const bool ours = entry.peer == request.from && entry.peer_qpn == request.from_qpn;
  return ours ? Refusal::none : Refusal::connected_elsewhere;
}

bool hal::Access::* right_for(Verb verb) {
  if (verb == Verb::write) return &hal::Access::remote_write;
  return verb == Verb::read ? &hal::Access::remote_read : &hal::Access::remote_atomic;
}

/// Touches exactly the word's bytes. Several processes may be responding for one port at once.
template <class Word>
std::uint64_t apply_on_host(std::byte* place, const hal::AtomicUpdate& update) {
  const std::atomic_ref<Word> word(*reinterpret_cast<Word*>(place));
  Word old = word.load();
  for (;;) {
    const auto next = static_cast<Word>(update.applied_to(old));
    // A fetch, or a comparison that fails, writes nothing.
    if (next == old || word.compare_exchange_weak(old, next)) return old;
  }
}

std::uint64_t apply(Port& port, const Window& word, const hal::AtomicUpdate& update) {
  const hal::Processor& gpu = word.owner;
  if (!gpu.is_real_gpu()) {
    return update.bytes == 4 ? apply_on_host<std::uint32_t>(word.bytes, update)
                             : apply_on_host<std::uint64_t>(word.bytes, update);
  }
  if (word.shares_atomics) return gpu.calls->update(gpu.device, word.bytes, update);
  // As on a real NIC, this is atomic only against the NIC's own. Copies need no room on the GPU.
  const std::scoped_lock lock(port.atomic_unit());
  std::uint64_t old = 0;
  hal::copy_with(gpu, &old, word.bytes, update.bytes);
  const std::uint64_t next = update.applied_to(old);
  if (next != old) hal::copy_with(gpu, word.bytes, &next, update.bytes);
  return old;
}

}  // namespace

std::optional<Response> respond(Port& port, const Request& request, const Window& payload) {
  if (const Refusal refusal = check_queue(port.state(), request); refusal != Refusal::none) {
    return Response{refusal};
  }
  // The key of an empty message is not looked at.
  if (request.remaining == 0) return Response{};

  const Window memory =
      port.open(request.key, request.address, request.remaining, right_for(request.verb));
  if (memory.refusal != Refusal::none) return Response{memory.refusal};
  if (memory.bytes == nullptr) return std::nullopt;

  if (request.verb == Verb::atomic) {
    const auto place = reinterpret_cast<std::uintptr_t>(memory.bytes);
    if ((request.address | place) % request.atomic.bytes != 0) return Response{Refusal::misaligned};
    return Response{.old_value = apply(port, memory, request.atomic)};
  }
  if (request.verb == Verb::write) {
    move_bytes(memory, payload, request.bytes);
  } else {
    move_bytes(payload, memory, request.bytes);
  }
  return Response{};
}

}  // namespace belfry::sim
