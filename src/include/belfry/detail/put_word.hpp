// A put of one aligned word. The word is never torn, and may share a WQE with other lanes' words.
// Every `pe` here is a valid PE number in the world team.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/detail/outbox.hpp>
#include <belfry/detail/queue/merge.hpp>
#include <belfry/detail/target.hpp>
#include <belfry/hal/base/atomic.hpp>
#include <belfry/hal/gpu/lanes.hpp>

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

BELFRY_HD constexpr bool is_word_size(std::size_t bytes) {
  return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
}

template <class T>
BELFRY_INLINE ValueBody word_of(const T& value) {
  return {hal::bit_cast<hal::Unsigned<sizeof(T)>>(value), sizeof(T)};
}

/// Whether a put is of one aligned word of 4 or 8 bytes that the caller can load.
BELFRY_INLINE bool is_loadable_word([[maybe_unused]] const SideState& side, const void* remote,
                                    const void* local, std::size_t bytes) {
  return (bytes == sizeof(std::uint64_t) || bytes == sizeof(std::uint32_t)) &&
         ((address_of(remote) | address_of(local)) & (bytes - 1)) == 0 && local != nullptr &&
         BELFRY_GPU_OR_HOST(true, side.gpu.calls == nullptr && !side.heap.opaque);
}

BELFRY_INLINE ValueBody load_word(const void* local, std::size_t bytes) {
  if (bytes == sizeof(std::uint64_t)) {
    std::uint64_t wide = 0;
    __builtin_memcpy(&wide, __builtin_assume_aligned(local, sizeof wide), sizeof wide);
    return {wide, sizeof wide};
  }
  std::uint32_t narrow = 0;
  __builtin_memcpy(&narrow, __builtin_assume_aligned(local, sizeof narrow), sizeof narrow);
  return {narrow, sizeof narrow};
}

/// Stores the word whole, since a peer may be polling it.
BELFRY_INLINE void store_word(std::byte* place, ValueBody body) {
  hal::with_word_of(body.bytes, [&](auto word) BELFRY_LAMBDA {
    using Word = decltype(word);
    hal::store<Scope::system>(reinterpret_cast<Word*>(place), static_cast<Word>(body.value));
    return true;
  });
}

/// Stores the word directly, or adds its WQE to the outbox. The outbox must have room.
BELFRY_OUTLINED void add_word(Outbox& outbox, const void* remote, ValueBody body, int pe) {
  const Target target = resolve(outbox.side(), remote, body.bytes, pe);
  require_writable(outbox.side(), target.place);
  count_traffic(outbox.context(), pe, body.bytes);
  if (target.direct != nullptr) {
    store_word(target.direct, body);
    outbox.note_stores();
  } else {
    outbox.add(target, 0, body);
  }
}

/// Posts a write to the heap of a PE that only the NIC reaches.
BELFRY_OUTLINED void send_word(const ContextState& context, std::uint64_t offset, ValueBody body,
                               int pe) {
  const SideState& side = *context.side;
  const SendQueue& queue = queue_for(context, pe);
  // An aligned word cannot straddle two chunks.
  ValueInGroup value{destination_of(side, side.heap, offset, pe, /*payload=*/false), body};
  std::uint32_t wqebbs = wqebbs_for(wqe_segments(value.to, body));
  const hal::Lanes together = hal::active_lanes();
  const hal::ConvergedScope converged(together);
  Posters posters{together, together};
  if (!posters.alone()) {
    const bool starts_chunk = offset << (64 - side.heap.chunk_shift) == 0;
    wqebbs = arrange_values(queue, posters, value, side.merges_puts,
                            MergeKey(offset, body.bytes, pe, starts_chunk));
  }
  if (value.index == 0) count_wqe(context, pe);
  post_group(queue, posters, wqebbs, side.errors, value);
}

BELFRY_OUTLINED void put_word_unmerged(const ContextState& context, const void* remote,
                                       ValueBody body, int pe) {
  DraftSpace<1> space;
  Outbox outbox(context, pe, space);
  add_word(outbox, remote, body, pe);
  outbox.post();
}

BELFRY_INLINE void put_word(const ContextState& context, const void* remote, ValueBody body,
                            int pe) {
  const Place place = locate_in(context.side->heap, remote, body.bytes);
  std::byte* copy = context.heap_copies[pe];
  // Two kinds of put go through an Outbox instead. A put outside the heap cannot merge, because a
  // MergeKey holds only a heap offset. A host thread's WQE to its own PE's heap, in GPU memory, may
  // be overtaken by later stores, and only an Outbox records that for `fence`.
  if (place.region == nullptr || (copy == nullptr && pe == context.side->my_pe)) {
    put_word_unmerged(context, remote, body, pe);
    return;
  }
  hal::sanitize_access(remote, body.bytes);
  count_traffic(context, pe, body.bytes);
  if (copy != nullptr) {
    store_word(copy + place.offset, body);
  } else {
    send_word(context, place.offset, body, pe);
  }
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
