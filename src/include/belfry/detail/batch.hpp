// Posting a Batch: its operations go through one outbox.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/detail/atomics.hpp>
#include <belfry/detail/describe.hpp>
#include <belfry/detail/outbox.hpp>
#include <belfry/detail/put_word.hpp>
#include <belfry/detail/transfer.hpp>

namespace belfry::detail {

struct BatchEntry {
  enum class Kind : std::uint8_t { put, get, word, signed_add, unsigned_add };

  Kind kind;
  std::uint32_t element_bytes;
  const void* remote;
  const void* local;
  std::uint64_t operand;  ///< The element count of a put or get, or else the value.
};

struct BatchEntries {
  const BatchEntry* first;
  unsigned count;
  unsigned capacity;
};

struct BatchSignal {
  std::uint64_t* word;
  std::uint64_t value;
  SignalOp op;
};

inline namespace BELFRY_PLATFORM {

/// Describes an entry for the checker. `rank` is in the context's team.
BELFRY_HD inline hal::Call entry_call(const ContextState& context, const BatchEntry& entry,
                                      int rank) {
  using Kind = BatchEntry::Kind;
  const std::uint32_t size = entry.element_bytes;
  if (entry.kind == Kind::word) {
    return transfer_call(context, CallKind::put, rank, {entry.remote, size}, {&entry.operand, size},
                         /*blocking=*/true);
  }
  if (entry.kind == Kind::put || entry.kind == Kind::get) {
    const std::size_t bytes = times(*context.side, entry.operand, size);
    return transfer_call(context, entry.kind == Kind::put ? CallKind::put : CallKind::get, rank,
                         {entry.remote, bytes}, {entry.local, bytes}, /*blocking=*/false);
  }
  hal::Call call = call_to(context, CallKind::atomic, rank);
  call.update = {UpdateKind::add,
                 entry.kind == Kind::signed_add ? hal::WordUpdate::Type::signed_integer
                                                : hal::WordUpdate::Type::unsigned_integer,
                 static_cast<std::uint8_t>(size),
                 /*fetches=*/false,
                 entry.remote,
                 entry.operand};
  return call;
}

/// Adds a put or a get, as add_transfer() does.
template <Direction D, class Group>
BELFRY_OUTLINED void add_transfer_entry(Outbox& outbox, const BatchEntry& entry, int pe) {
  if (Group::rank() == 0) {
    count(outbox.context(), D == Direction::put ? Operation::put : Operation::get);
  }
  const std::size_t bytes = times(outbox.side(), entry.operand, entry.element_bytes);
  if (bytes == 0) return;
  // A put only reads through this pointer.
  auto* local = static_cast<std::byte*>(const_cast<void*>(entry.local));
  add_transfer<D, Group>(outbox, resolve(outbox.side(), entry.remote, bytes, pe), local, bytes);
}

/// Adds a put of one word or an atomic add. The value is in the entry's `operand`.
BELFRY_OUTLINED void add_value_entry(Outbox& outbox, const BatchEntry& entry, int pe) {
  const bool is_word = entry.kind == BatchEntry::Kind::word;
  count(outbox.context(), is_word ? Operation::put : Operation::atomic);
  outbox.make_room();
  if (is_word) {
    require_aligned(outbox.side(), entry.remote, entry.element_bytes);
    add_word(outbox, entry.remote, {entry.operand, entry.element_bytes}, pe);
    return;
  }
  const Target target = resolve_atomic(outbox.context(), entry.remote, entry.element_bytes, pe);
  if (entry.element_bytes == sizeof(std::uint64_t)) {
    add_atomic(outbox, target, AtomicOp::add, entry.operand);
  } else {
    add_atomic(outbox, target, AtomicOp::add, static_cast<std::uint32_t>(entry.operand));
  }
}

/// `signal` is null if there is none.
template <class Group>
BELFRY_OUTLINED void post_entries(Outbox& outbox, BatchEntries entries, const BatchSignal* signal,
                                  int rank) {
  const ContextState& context = outbox.context();
  if (entries.count > entries.capacity) {
    fail(outbox.side().errors, ErrorCode::batch_overfull, entries.count, entries.capacity);
  }
  const int pe = context.members.at(rank);
  const auto in_batch = [&](hal::Call call, unsigned place) {
    using Part = hal::Call::Part;
    if (signal == nullptr) return call;
    call.part = place == entries.count ? Part::signal : place == 0 ? Part::first : Part::next;
    return call;
  };
  BELFRY_ROLLED
  for (unsigned i = 0; i < entries.count; ++i) {
    const BatchEntry& entry = entries.first[i];
    const hal::Announced call(Group::callers,
                              [&] { return in_batch(entry_call(context, entry, rank), i); });
    Group::sync();
    if (entry.kind == BatchEntry::Kind::put) {
      add_transfer_entry<Direction::put, Group>(outbox, entry, pe);
    } else if (entry.kind == BatchEntry::Kind::get) {
      add_transfer_entry<Direction::get, Group>(outbox, entry, pe);
    } else if (Group::rank() == 0) {
      add_value_entry(outbox, entry, pe);
    }
    if (signal == nullptr && i + 1 == entries.count) outbox.post();
    Group::sync();
  }
  if (signal == nullptr) return;
  const hal::Announced call(Group::callers, [&] {
    return in_batch(signal_call(context, rank, {}, {}, signal->word, signal->value,
                                atomic_for(signal->op), /*blocking=*/false),
                    entries.count);
  });
  outbox.release_stores();
  Group::sync();
  if (Group::rank() == 0) {
    count(context, Operation::put_signal);
    add_signal(outbox, signal->word, signal->value, signal->op, pe, /*strongly_ordered=*/true);
    outbox.post();
  }
  Group::sync();
}

template <class Group, std::uint32_t Wqes>
BELFRY_INLINE void post_batch(const ContextState& context, BatchEntries entries,
                              const BatchSignal* signal, int rank, DraftSpace<Wqes>& space) {
  Outbox outbox(context, world_pe(context, rank), space);
  post_entries<Group>(outbox, entries, signal, rank);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
