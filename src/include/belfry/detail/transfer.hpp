// Puts and gets. Every PE here is a valid number in the world.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <belfry/detail/flush.hpp>
#include <belfry/detail/group.hpp>
#include <belfry/detail/outbox.hpp>
#include <belfry/detail/put_word.hpp>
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

/// A transfer under way. Like a BlockedPost, it is on the stack to spare registers.
struct Movement {
  enum class Way : std::uint8_t { copied, inlined, registered, staged };

  Target target;
  std::byte* local;
  std::uint64_t bytes;
  std::uint64_t done = 0;
  Place place{};        ///< Of `local`.
  bool opaque = false;  ///< The caller cannot follow `local`.
  Way way = Way::copied;
};

template <Direction D>
BELFRY_OUTLINED void choose_way(const SideState& side, Movement& move) {
  if (move.local == nullptr) fail(side.errors, ErrorCode::null_buffer, move.bytes);
  move.place = locate(side, move.local, move.bytes);
  const Region* region = move.place.region;
  require_writable(side, D == Direction::put ? move.target.place : move.place);
  move.opaque = BELFRY_GPU_OR_HOST(
      false, region != nullptr ? region->opaque
                               : side.gpu.calls != nullptr && is_gpu_buffer(side, move.local));
  const bool fits_inline =
      D == Direction::put && move.bytes <= InlineBody::capacity(side.vector_segments);
  move.way = move.target.direct != nullptr && !move.opaque ? Movement::Way::copied
             : fits_inline && !move.opaque                 ? Movement::Way::inlined
             : region != nullptr                           ? Movement::Way::registered
                                                           : Movement::Way::staged;
}

/// Adds the next WQE of a transfer whose local buffer the NIC reads or writes itself.
template <Direction D>
BELFRY_OUTLINED void add_registered(Outbox& outbox, Movement& move) {
  const std::uint64_t done = move.done;
  if (done == 0 && !move.place.region->in_gpu) release_host_memory(outbox.queue());
  const std::uint32_t piece =
      next_piece(outbox.side(), move.target, done,
                 hal::smaller(move.bytes - done, left_in_chunk(move.place, done)));
  move.done += piece;
  outbox.add(move.target, done, TransferBody{D, local_name(move.place, done), piece});
}

/// The same for a put whose WQEs hold its bytes.
BELFRY_OUTLINED void add_inline(Outbox& outbox, Movement& move) {
  const std::uint64_t done = move.done;
  const std::uint32_t piece = next_piece(outbox.side(), move.target, done, move.bytes - done);
  move.done += piece;
  outbox.add(move.target, done, InlineBody(move.local + done, piece));
}

/// A piece of a transfer in a staging buffer.
struct Staged {
  std::byte* scratch;
  NicAddress name;
  std::uint32_t bytes;
};

BELFRY_INLINE void copy_local([[maybe_unused]] const SideState& side,
                              [[maybe_unused]] const Movement& move, std::byte* to,
                              const std::byte* from, std::size_t bytes) {
  if (BELFRY_GPU_OR_HOST(false, move.opaque)) {
    BELFRY_GPU_OR_HOST(void(), copy_gpu_buffer(side, to, from, bytes));
  } else {
    hal::copy(to, from, bytes);
  }
}

template <Direction D>
BELFRY_OUTLINED void add_staged(Outbox& outbox, const Movement& move, const Staged& piece) {
  if constexpr (D == Direction::put) {
    hal::will_write(piece.scratch, piece.bytes, hal::QueueWord::payload);
    copy_local(outbox.side(), move, piece.scratch, move.local + move.done, piece.bytes);
    release_host_memory(outbox.queue());
  }
  outbox.add(move.target, move.done, TransferBody{D, piece.name, piece.bytes});
}

BELFRY_OUTLINED void take_staged(const SideState& side, const Movement& move, const Staged& piece) {
  hal::will_read(piece.scratch, piece.bytes);
  copy_local(side, move, move.local + move.done, piece.scratch, piece.bytes);
}

/// Moves the rest of the bytes through staging buffers, and waits for each piece.
template <Direction D>
BELFRY_OUTLINED void send_staged(Outbox& outbox, Movement& move) {
  outbox.post();
  const bool is_short = move.bytes - move.done <= outbox.side().replies.buffer_bytes;
  for (Staged piece{}; move.done < move.bytes; move.done += piece.bytes) {
    const ScratchPool& pool = is_short ? outbox.side().replies : outbox.side().staging;
    piece.bytes =
        next_piece(outbox.side(), move.target, move.done,
                   hal::smaller<std::uint64_t>(move.bytes - move.done, pool.buffer_bytes));
    with_scratch(pool, outbox.side().errors,
                 [&](std::byte* scratch, NicAddress name) BELFRY_LAMBDA {
                   piece.scratch = scratch;
                   piece.name = name;
                   add_staged<D>(outbox, move, piece);
                   const Position end = outbox.post();
                   await(outbox.queue(), end, outbox.side().errors);
                   if constexpr (D == Direction::get) take_staged(outbox.side(), move, piece);
                 });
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
  std::byte* to = D == Direction::put ? remote : local;
  const std::byte* from = D == Direction::put ? local : remote;
  if (std::is_same_v<Group, Thread> || bytes <= sizeof(std::uint64_t)) {
    hal::copy(to, from, bytes);
  } else {
    hal::copy(to, from, bytes, Group::rank(), Group::size());
  }
}

/// Copies the bytes of a transfer, or adds its WQEs to the outbox of rank 0. It has at least one
/// byte. All of a group call it, between two syncs of their own. Gives whether the outbox's WQEs
/// use `local`.
template <Direction D, class Group>
BELFRY_INLINE bool add_transfer(Outbox& outbox, const Target& target, std::byte* local,
                                std::size_t bytes) {
  Movement move{target, local, bytes};
  if (Group::rank() == 0) count_traffic(outbox.context(), target.pe, bytes);
  choose_way<D>(outbox.side(), move);
  if (move.way == Movement::Way::copied) {
    copy_direct<D, Group>(move.target.direct, move.local, move.bytes);
    outbox.note_stores();
  } else if (move.way == Movement::Way::staged) {
    // Each thread stages a share, but none so small that its WQE would cost more than its copy.
    constexpr std::uint64_t least_share = 256;
    const std::uint64_t share = ((move.bytes - 1) / Group::size() / least_share + 1) * least_share;
    move.done = share * Group::rank();
    move.bytes = hal::smaller(move.done + share, move.bytes);
    if (move.done < move.bytes) send_staged<D>(outbox, move);
  } else if (Group::rank() == 0) {
    while (move.done < move.bytes) {
      outbox.make_room();
      if (D == Direction::put && move.way == Movement::Way::inlined) {
        add_inline(outbox, move);
      } else {
        add_registered<D>(outbox, move);
      }
    }
    return move.way == Movement::Way::registered;
  }
  return false;
}

/// Starts a transfer, as add_transfer() says. What is still pending is given to rank 0.
template <Direction D, class Group>
BELFRY_INLINE Pending start_transfer(const ContextState& context, const Target& target,
                                     std::byte* local, std::size_t bytes) {
  DraftSpace<1> space;
  Outbox outbox(context, target.pe, space);
  const bool uses_local = add_transfer<D, Group>(outbox, target, local, bytes);
  const Position end = outbox.post();
  return uses_local ? Pending{&outbox.queue(), end, D == Direction::get} : Pending{};
}

template <Direction D, class Group>
BELFRY_OUTLINED void transfer_bytes(const ContextState& context, const void* remote,
                                    std::byte* local, std::size_t bytes, int pe,
                                    Blocking blocking) {
  const Target target = resolve(*context.side, remote, bytes, pe);
  Group::sync();
  const Pending pending = start_transfer<D, Group>(context, target, local, bytes);
  if (blocking == Blocking::yes) await(context, pending);
  Group::sync();
}

template <Direction D, class Group>
BELFRY_INLINE void transfer(const ContextState& context, const void* remote, const void* local,
                            std::size_t bytes, int pe, Blocking blocking) {
  if (bytes == 0) return;
  // A put only reads through this pointer.
  auto* buffer = static_cast<std::byte*>(const_cast<void*>(local));
  if constexpr (D == Direction::put && std::is_same_v<Group, Thread>) {
    if (is_loadable_word(*context.side, remote, local, bytes)) {
      put_word(context, remote, load_word(local, bytes), pe);
      return;
    }
  }
  transfer_bytes<D, Group>(context, remote, buffer, bytes, pe, blocking);
}

template <class T>
BELFRY_INLINE void put_value(const ContextState& context, T* remote, const T& value, int pe) {
  constexpr std::size_t bytes = sizeof(T);
  if constexpr (is_word_size(bytes)) {
    if (address_of(remote) % bytes == 0) {
      put_word(context, remote, word_of(value), pe);
      return;
    }
  }
  transfer<Direction::put, Thread>(context, remote, &value, bytes, pe, Blocking::yes);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
