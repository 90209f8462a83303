// Puts and gets. Every PE here is a valid number in the world.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <belfry/detail/flush.hpp>
#include <belfry/detail/group.hpp>
#include <belfry/detail/queue/await.hpp>
#include <belfry/detail/scratch_pool.hpp>
#include <belfry/detail/target.hpp>
#include <belfry/hal/base/copy.hpp>

namespace belfry::detail {

/// Whether a call returns only when its local buffer is free again (put) or filled (get).
enum class Blocking : std::uint8_t { no, yes };

/// The WQEs that still use a local buffer.
struct Pending {
  const SendQueue* queue = nullptr;  ///< Null: none does.
  Position end{0};
  bool fills = false;  ///< They write to it.
};

/// Whether a local buffer that is not registered is out of the host's reach.
bool is_gpu_buffer(const SideState& side, const void* buffer);
/// Copies between such a buffer and host memory.
void copy_gpu_buffer(const SideState& side, void* to, const void* from, std::size_t bytes);

inline namespace BELFRY_PLATFORM {

BELFRY_INLINE void await(const ContextState& context, const Pending& pending) {
  if (pending.queue != nullptr) await(*pending.queue, pending.end, context.side->errors);
  if (pending.fills) flush_received(*context.side);
}

/// The length of the next WQE of a transfer that has got as far as `done`.
BELFRY_INLINE std::uint32_t next_piece(const SideState& side, const Target& target,
                                       std::uint64_t done, std::uint64_t limit) {
  const std::uint64_t allowed = hal::smaller<std::uint64_t>(limit, side.max_message);
  return static_cast<std::uint32_t>(hal::smaller(allowed, left_in_chunk(target.place, done)));
}

/// Moves bytes between `target` and registered memory, which the NIC reads or writes itself.
template <Direction D>
BELFRY_OUTLINED Pending send_registered(const ContextState& context, const Target& target,
                                        Place local, std::size_t bytes) {
  if (!local.region->in_gpu) release_host_memory(queue_for(context, target.pe));
  Position end(0);
  for (std::uint64_t done = 0; done < bytes;) {
    const std::uint32_t piece = next_piece(*context.side, target, done,
                                           hal::smaller(bytes - done, left_in_chunk(local, done)));
    end = send(context, target, done, TransferBody{D, local_name(local, done), piece});
    done += piece;
  }
  return {&queue_for(context, target.pe), end, D == Direction::get};
}

BELFRY_OUTLINED void send_inline(const ContextState& context, const Target& target,
                                 const std::byte* source, std::size_t bytes) {
  for (std::uint64_t done = 0; done < bytes;) {
    const std::uint32_t piece = next_piece(*context.side, target, done, bytes - done);
    send(context, target, done, InlineBody(source + done, piece));
    done += piece;
  }
}

/// Moves bytes `first` to `last` through staging buffers, and waits for each piece. `opaque`: the
/// caller cannot follow `local`.
template <Direction D>
BELFRY_OUTLINED void send_staged(const ContextState& context, const Target& target,
                                 std::byte* local, bool opaque, std::uint64_t first,
                                 std::uint64_t last) {
  const SideState& side = *context.side;
  const auto copy = [&](std::byte* to, const std::byte* from, std::size_t bytes) {
    if (opaque) {
      BELFRY_GPU_OR_HOST(void(), copy_gpu_buffer(side, to, from, bytes));
    } else {
      hal::copy(to, from, bytes);
    }
  };
  const ScratchPool& pool = last - first <= side.replies.buffer_bytes ? side.replies : side.staging;
  for (std::uint64_t done = first; done < last;) {
    const std::uint32_t piece =
        next_piece(side, target, done, hal::smaller<std::uint64_t>(last - done, pool.buffer_bytes));
    with_scratch(pool, side.errors, [&](std::byte* scratch, NicAddress name) BELFRY_LAMBDA {
      if constexpr (D == Direction::put) {
        hal::will_write(scratch, piece, hal::QueueWord::payload);
        copy(scratch, local + done, piece);
        release_host_memory(queue_for(context, target.pe));
      }
      const Position end = send(context, target, done, TransferBody{D, name, piece});
      await(queue_for(context, target.pe), end, side.errors);
      if constexpr (D == Direction::get) {
        hal::will_read(scratch, piece);
        copy(local + done, scratch, piece);
      }
    });
    done += piece;
  }
}

/// Copies one aligned word whole, since a peer may be polling it. Gives false if it is not one.
template <Direction D>
BELFRY_INLINE bool copy_word(std::byte* remote, std::byte* local, std::size_t bytes) {
  return hal::with_word_of(bytes, [&](auto value) BELFRY_LAMBDA {
    if (address_of(remote) % sizeof value != 0) return false;
    auto* word = reinterpret_cast<decltype(value)*>(remote);
    if constexpr (D == Direction::put) {
      __builtin_memcpy(&value, local, sizeof value);
      hal::store<Scope::system>(word, value);
    } else {
      value = hal::load<Scope::system>(word);
      __builtin_memcpy(local, &value, sizeof value);
    }
    return true;
  });
}

template <Direction D, class Group>
BELFRY_OUTLINED void copy_direct(std::byte* remote, std::byte* local, std::size_t bytes) {
  if (bytes <= sizeof(std::uint64_t) && (Group::rank() != 0 || copy_word<D>(remote, local, bytes)))
    return;
  const unsigned sharers = bytes <= sizeof(std::uint64_t) ? 1 : Group::size();
  if constexpr (D == Direction::put) {
    hal::copy(remote, local, bytes, Group::rank(), sharers);
  } else {
    hal::copy(local, remote, bytes, Group::rank(), sharers);
  }
}

/// Starts a transfer of at least one byte. All of a group call it, between two syncs of their own.
/// What is still pending is given to rank 0.
template <Direction D, class Group>
BELFRY_HD Pending start_transfer(const ContextState& context, const Target& target,
                                 std::byte* local, std::size_t bytes) {
  const SideState& side = *context.side;
  if (local == nullptr) fail(side.errors, ErrorCode::null_buffer, bytes);
  const bool leads = Group::rank() == 0;
  if (leads) count_traffic(context, target.pe, bytes);

  const Place place = locate(side, local, bytes);
  require_writable(side, D == Direction::put ? target.place : place);
  const bool opaque = BELFRY_GPU_OR_HOST(
      false, place.region != nullptr ? place.region->opaque
                                     : side.gpu.calls != nullptr && is_gpu_buffer(side, local));

  if (target.direct != nullptr && !opaque) {
    copy_direct<D, Group>(target.direct, local, bytes);
    return {};
  }
  if (D == Direction::put && !opaque && bytes <= InlineBody::capacity(side.vector_segments)) {
    if (leads) send_inline(context, target, local, bytes);
    return {};
  }
  if (place.region != nullptr) {
    return leads ? send_registered<D>(context, target, place, bytes) : Pending{};
  }
  // Each thread stages a share, but none so small that its WQE would cost more than its copy.
  constexpr std::uint64_t least_share = 256;
  const std::uint64_t share = ((bytes - 1) / Group::size() / least_share + 1) * least_share;
  const std::uint64_t first = share * Group::rank();
  if (first < bytes) {
    send_staged<D>(context, target, local, opaque, first,
                   hal::smaller<std::uint64_t>(first + share, bytes));
  }
  return {};
}

/// It shares no WQE, because lanes that merge their puts compare only their offsets in the heap.
template <class Word>
BELFRY_OUTLINED void put_word_outside_heap(const ContextState& context, const void* remote,
                                           Word word, int pe) {
  const Target target = resolve(*context.side, remote, sizeof word, pe);
  require_writable(*context.side, target.place);
  count_traffic(context, pe, sizeof word);
  if (target.direct != nullptr) {
    hal::store<Scope::system>(reinterpret_cast<Word*>(target.direct), word);
  } else {
    send(context, target, 0, ValueBody{word, sizeof word});
  }
}

/// A put of one aligned word, which stays in registers on its way to the ring.
template <class Word>
BELFRY_INLINE void put_word(const ContextState& context, const void* remote, Word word, int pe) {
  const Place place = locate_in(context.side->heap, remote, sizeof word);
  if (place.region == nullptr) {
    put_word_outside_heap(context, remote, word, pe);
    return;
  }
  const Target target = target_at(*context.side, place, remote, sizeof word, pe);
  count_traffic(context, pe, sizeof word);
  if (target.direct != nullptr) {
    hal::store<Scope::system>(reinterpret_cast<Word*>(target.direct), word);
  } else {
    // An aligned word cannot straddle two chunks.
    send_value(context, target.place, pe, target.neighbour, ValueBody{word, sizeof word});
  }
}

/// Does a put if it is of one aligned word that the caller can load. Gives whether it was.
template <class Word>
BELFRY_INLINE bool put_if_word(const ContextState& context, const void* remote, const void* local,
                               std::size_t bytes, int pe) {
  if (bytes != sizeof(Word) || (address_of(remote) | address_of(local)) % sizeof(Word) != 0 ||
      local == nullptr ||
      BELFRY_GPU_OR_HOST(false, context.side->gpu.calls != nullptr || context.side->heap.opaque)) {
    return false;
  }
  Word word = 0;
  __builtin_memcpy(&word, __builtin_assume_aligned(local, sizeof word), sizeof word);
  put_word(context, remote, word, pe);
  return true;
}

template <Direction D, class Group>
BELFRY_INLINE void transfer(const ContextState& context, const void* remote, const void* local,
                            std::size_t bytes, int pe, Blocking blocking) {
  if (bytes == 0) return;
  // A put only reads through this pointer.
  auto* buffer = static_cast<std::byte*>(const_cast<void*>(local));
  if constexpr (D == Direction::put && std::is_same_v<Group, Thread>) {
    if (put_if_word<std::uint64_t>(context, remote, local, bytes, pe) ||
        put_if_word<std::uint32_t>(context, remote, local, bytes, pe)) {
      return;
    }
  }
  const Target target = resolve(*context.side, remote, bytes, pe);
  Group::sync();
  const Pending pending = start_transfer<D, Group>(context, target, buffer, bytes);
  if (blocking == Blocking::yes) await(context, pending);
  Group::sync();
}

template <class T>
BELFRY_INLINE void put_value(const ContextState& context, T* remote, const T& value, int pe) {
  constexpr std::size_t bytes = sizeof(T);
  if constexpr (bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8) {
    if (address_of(remote) % bytes == 0) {
      put_word(context, remote, hal::bit_cast<hal::Unsigned<bytes>>(value), pe);
      return;
    }
    // Only a type that is aligned to less than its size can get here without being misaligned.
    if constexpr (alignof(T) == bytes) {
      fail(context.side->errors, ErrorCode::misaligned, address_of(remote), bytes);
    }
  }
  transfer<Direction::put, Thread>(context, remote, &value, bytes, pe, Blocking::yes);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
