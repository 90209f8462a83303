// Remote atomics and signals. Every PE here is a valid number in the world.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/detail/ordering.hpp>
#include <belfry/detail/scratch_pool.hpp>
#include <belfry/detail/target.hpp>
#include <belfry/detail/transfer.hpp>
#include <belfry/hal/base/atomic.hpp>

namespace belfry {

/// How a signal changes its word.
enum class SignalOp : std::uint8_t { set, add };

namespace detail {
inline namespace BELFRY_PLATFORM {

template <class Word>
BELFRY_INLINE Word processor_atomic(AtomicOp op, Word* word, Word value, Word compare) {
  using hal::AtomicKind;
  switch (op) {
    case AtomicOp::add: return hal::update<AtomicKind::add, Scope::system>(word, value);
    case AtomicOp::bit_and: return hal::update<AtomicKind::bit_and, Scope::system>(word, value);
    case AtomicOp::bit_or: return hal::update<AtomicKind::bit_or, Scope::system>(word, value);
    case AtomicOp::bit_xor: return hal::update<AtomicKind::bit_xor, Scope::system>(word, value);
    case AtomicOp::swap: return hal::exchange<Scope::system>(word, value);
    case AtomicOp::compare_swap: break;
  }
  return hal::compare_swap<Scope::system>(word, compare, value);
}

BELFRY_INLINE Target resolve_atomic(const ContextState& context, const void* word,
                                    std::size_t bytes, int pe) {
  const Target target = resolve(*context.side, word, bytes, pe);
  require_aligned(*context.side, word, bytes);
  require_writable(*context.side, target.place);
  count_traffic(context, pe, bytes);
  return target;
}

template <class Word>
BELFRY_INLINE Position send_atomic(const ContextState& context, const Target& target,
                                   const AtomicBody<Word>& body) {
  // The caller may have stored to the word itself.
  if (target.direct != nullptr && !target.place.region->in_gpu) {
    release_host_memory(queue_for(context, target.pe));
  }
  return send(context, target, 0, body);
}

/// An atomic whose old value nobody wants. It may still be on its way when this returns.
template <class Word>
BELFRY_OUTLINED void post_atomic(const ContextState& context, AtomicOp op, void* word, Word value,
                                 int pe, bool strongly_ordered = false) {
  const Target target = resolve_atomic(context, word, sizeof(Word), pe);
  if (target.place.region->processor_atomics) {
    processor_atomic<Word>(op, reinterpret_cast<Word*>(target.direct), value, 0);
    return;
  }
  AtomicBody<Word> body(op, value, 0, context.side->sink);
  if (strongly_ordered) body.order_strongly();
  send_atomic(context, target, body);
  // Later writes and atomics may overtake an atomic, even on its own queue, and so may stores.
  mark_overtakable(queue_for(context, pe), *context.side);
}

template <class Word>
BELFRY_OUTLINED Word fetch_atomic(const ContextState& context, AtomicOp op, const void* word,
                                  Word value, Word compare, int pe) {
  const SideState& side = *context.side;
  const Target target = resolve_atomic(context, word, sizeof(Word), pe);
  Word old = 0;
  if (target.place.region->processor_atomics) {
    old = processor_atomic(op, reinterpret_cast<Word*>(target.direct), value, compare);
    // Acquires as the NIC's completion would have.
    hal::fence<Scope::system>();
  } else {
    with_scratch(side.replies, side.errors, [&](std::byte* scratch, NicAddress name) BELFRY_LAMBDA {
      const Position end = send_atomic(context, target, AtomicBody<Word>(op, value, compare, name));
      await(queue_for(context, pe), end, side.errors);
      hal::will_read(scratch, sizeof(Word));
      old = hal::load<Scope::system>(reinterpret_cast<Word*>(scratch));
    });
    if (sizeof(Word) == 4 || side.big_endian_replies) old = hal::swap_bytes(old);
  }
  // The old value may show that data has been sent here, as a lock's does.
  flush_received(side);
  return old;
}

BELFRY_INLINE void post_signal(const ContextState& context, std::uint64_t* word,
                               std::uint64_t value, SignalOp op, int pe,
                               bool strongly_ordered = false) {
  // Even `set` is an atomic: a NIC's write is not atomic against its own adds.
  post_atomic(context, op == SignalOp::add ? AtomicOp::add : AtomicOp::swap, word, value, pe,
              strongly_ordered);
}

/// Out of line, because a kernel needs it only for data in a symmetric buffer.
BELFRY_OUTLINED void order_before_signal(const ContextState& context, int pe) {
  order_queue(queue_for(context, pe), *context.side);
}

/// Whoever sees the signal sees the data. With no data, it is just the signal.
template <class Group>
BELFRY_HD void put_with_signal(const ContextState& context, void* remote, const void* source,
                               std::size_t bytes, std::uint64_t* word, std::uint64_t value,
                               SignalOp op, int pe, Blocking blocking) {
  Pending pending;
  Group::sync();
  if (bytes != 0) {
    const Target target = resolve(*context.side, remote, bytes, pe);
    auto* buffer = static_cast<std::byte*>(const_cast<void*>(source));
    pending = start_transfer<Direction::put, Group>(context, target, buffer, bytes);
    // Stores are released to the acquire in the target's wait. WQEs need no wait, because the
    // signal stays behind them on their queue.
    if (target.direct != nullptr) hal::fence<Scope::system>();
    // But a neighbour's signal may be the processor's atomic even where its data needed the NIC.
    // A lone PE's variables take those even if its heap does not.
    if (target.neighbour && (context.side->heap.processor_atomics || context.side->n_pes == 1))
      order_before_signal(context, pe);
    Group::sync();
  }
  if (Group::rank() == 0) {
    const bool could_overtake = bytes != 0 && !context.side->queue_order;
    post_signal(context, word, value, op, pe, /*strongly_ordered=*/could_overtake);
    if (blocking == Blocking::yes) await(context, pending);
  }
  Group::sync();
}

}  // namespace BELFRY_PLATFORM
}  // namespace detail
}  // namespace belfry
