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
BELFRY_INLINE void add_atomic_wqe(Outbox& outbox, const Target& target,
                                  const AtomicBody<Word>& body) {
  // The caller may have stored to the word itself.
  if (target.direct != nullptr && !target.place.region->in_gpu) release_host_memory(outbox.queue());
  outbox.add(target, 0, body);
}

/// Makes an atomic whose old value nobody wants, or adds it to the outbox, which has room.
template <class Word>
BELFRY_INLINE void add_atomic(Outbox& outbox, const Target& target, AtomicOp op, Word value,
                              bool strongly_ordered = false) {
  if (target.place.region->processor_atomics) {
    processor_atomic<Word>(op, reinterpret_cast<Word*>(target.direct), value, 0);
    outbox.note_stores();
    return;
  }
  AtomicBody<Word> body(op, value, 0, outbox.side().sink);
  if (strongly_ordered) body.order_strongly();
  add_atomic_wqe(outbox, target, body);
  // Later writes and atomics may overtake an atomic, even on its own queue, and so may stores.
  outbox.may_be_overtaken();
}

/// The atomic may still be on its way when this returns.
template <class Word>
BELFRY_OUTLINED void post_atomic(const ContextState& context, AtomicOp op, void* word, Word value,
                                 int pe) {
  DraftSpace<1> space;
  Outbox outbox(context, pe, space);
  add_atomic(outbox, resolve_atomic(context, word, sizeof(Word), pe), op, value);
  outbox.post();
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
      DraftSpace<1> space;
      Outbox outbox(context, pe, space);
      add_atomic_wqe(outbox, target, AtomicBody<Word>(op, value, compare, name));
      await(outbox.queue(), outbox.post(), side.errors);
      hal::will_read(scratch, sizeof(Word));
      old = hal::load<Scope::system>(reinterpret_cast<Word*>(scratch));
    });
    if (sizeof(Word) == 4 || side.big_endian_replies) old = hal::swap_bytes(old);
  }
  // The old value may show that data has been sent here, as a lock's does.
  flush_received(side);
  return old;
}

/// Even `set` is an atomic: a NIC's write is not atomic against its own adds.
BELFRY_INLINE AtomicOp atomic_for(SignalOp op) {
  return op == SignalOp::add ? AtomicOp::add : AtomicOp::swap;
}

/// Adds a signal, or makes it, behind all that the caller has put through the outbox. The group's
/// other threads must have released their stores.
BELFRY_OUTLINED void add_signal(Outbox& outbox, std::uint64_t* word, std::uint64_t value,
                                SignalOp op, int pe, bool strongly_ordered) {
  const Target target = resolve_atomic(outbox.context(), word, sizeof *word, pe);
  // A WQE stays behind earlier ones on its queue. But a neighbour's signal may be the processor's
  // atomic even where its data needed the NIC.
  if (target.place.region->processor_atomics && outbox.has_had_wqes()) {
    const Position end = outbox.post();
    await(outbox.queue(), end, outbox.side().errors);
  }
  outbox.make_room();
  add_atomic(outbox, target, atomic_for(op), value, strongly_ordered);
}

/// Whoever sees the signal sees the data. With no data, it is just the signal.
template <class Group>
BELFRY_HD void put_with_signal(const ContextState& context, void* remote, const void* source,
                               std::size_t bytes, std::uint64_t* word, std::uint64_t value,
                               SignalOp op, int pe, Blocking blocking) {
  DraftSpace<2> space;
  Outbox outbox(context, pe, space);
  bool uses_source = false;
  Group::sync();
  if (bytes != 0) {
    const Target target = resolve(*context.side, remote, bytes, pe);
    auto* buffer = static_cast<std::byte*>(const_cast<void*>(source));
    uses_source = add_transfer<Direction::put, Group>(outbox, target, buffer, bytes);
    outbox.release_stores();
    Group::sync();
  }
  if (Group::rank() == 0) {
    const bool could_overtake = bytes != 0 && !context.side->queue_order;
    add_signal(outbox, word, value, op, pe, /*strongly_ordered=*/could_overtake);
    const Position end = outbox.post();
    if (blocking == Blocking::yes && uses_source) await(outbox.queue(), end, context.side->errors);
  }
  Group::sync();
}

}  // namespace BELFRY_PLATFORM
}  // namespace detail
}  // namespace belfry
