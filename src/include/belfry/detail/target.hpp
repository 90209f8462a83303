// Turns a caller's address and PE into a way of getting there, or rejects them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <belfry/detail/error_code.hpp>
#include <belfry/detail/queue/post.hpp>
#include <belfry/detail/state.hpp>
#include <belfry/hal/base/address_sanitizer.hpp>
#include <belfry/hal/base/atomic.hpp>
#include <belfry/hal/base/bits.hpp>
#include <belfry/team.hpp>

namespace belfry::detail {

/// A place in registered memory.
struct Place {
  const Region* region;  ///< Null: the memory is not registered.
  std::uint64_t offset;
};

/// Bytes of another PE that are known to exist.
struct Target {
  Place place;
  int pe;  ///< Its number in the world.
  /// Where loads and stores reach them. Null if only the NIC does.
  std::byte* direct;
  /// Other operations reach this PE by loads and stores, which can overtake a WQE.
  bool neighbour;
};

inline namespace BELFRY_PLATFORM {

BELFRY_INLINE std::uint64_t address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

/// The elements of `void` are bytes.
template <class T>
constexpr std::size_t size_of_element = sizeof(std::conditional_t<std::is_void_v<T>, std::byte, T>);

/// The length of `count` elements.
template <class T>
BELFRY_INLINE std::size_t bytes_of(const SideState& side, std::size_t count) {
  constexpr std::size_t size = size_of_element<T>;
  if (count > ~std::size_t{0} / size) fail(side.errors, ErrorCode::too_long, count, size);
  return count * size;
}

/// The length of `count` things of `size` bytes, which is not 0.
BELFRY_OUTLINED std::size_t times(const SideState& side, std::size_t count, std::size_t size) {
  // Factors of 32 bits cannot overflow, and a GPU divides slowly.
  if ((count | size) >> 32 != 0 && count > ~std::size_t{0} / size) {
    fail(side.errors, ErrorCode::too_long, count, size);
  }
  return count * size;
}

BELFRY_INLINE Place locate_in(const Region& region, const void* pointer, std::size_t bytes) {
  const std::uint64_t size = hal::load_setting(&region.size);
  if (size == 0) return {nullptr, 0};
  const std::uint64_t offset = address_of(pointer) - address_of(region.base);
  return {offset < size && bytes <= size - offset ? &region : nullptr, offset};
}

BELFRY_OUTLINED Place locate_outside_heap(const SideState& side, const void* pointer,
                                          std::size_t bytes) {
  const std::uint64_t count = hal::load_setting(&side.other_count);
  for (std::uint64_t i = 0; i < count; ++i) {
    const Place place = locate_in(side.others[i], pointer, bytes);
    if (place.region != nullptr) return place;
  }
  return {nullptr, 0};
}

BELFRY_INLINE Place locate(const SideState& side, const void* pointer, std::size_t bytes) {
  const Place place = locate_in(side.heap, pointer, bytes);
  return place.region != nullptr ? place : locate_outside_heap(side, pointer, bytes);
}

/// The symmetric buffers and, on the host, the program's variables. It looks from the last, since
/// each PE may make a different part of its variables into a buffer.
BELFRY_OUTLINED Place locate_symmetric_outside_heap(const SideState& side, const void* pointer,
                                                    std::size_t bytes) {
  for (std::uint64_t i = hal::load_setting(&side.other_count); i-- > 0;) {
    const Place place = locate_in(side.others[i], pointer, bytes);
    if (place.region != nullptr && place.region->copies != nullptr) return place;
  }
  return {nullptr, 0};
}

BELFRY_INLINE Place locate_symmetric(const SideState& side, const void* pointer,
                                     std::size_t bytes) {
  const Place place = locate_in(side.heap, pointer, bytes);
  return place.region != nullptr ? place : locate_symmetric_outside_heap(side, pointer, bytes);
}

BELFRY_INLINE const TeamState& team_state(const SideState& side, Team team) {
  const int index = team.index();
  if (index < 0 || index >= side.team_count || side.teams[index].members.count == 0 ||
      side.teams[index].generation != team.generation()) {
    fail(side.errors, ErrorCode::bad_team, static_cast<std::uint64_t>(index));
  }
  return side.teams[index];
}

/// The number in the world of the PE that the context's team calls `rank`.
BELFRY_INLINE int world_pe(const ContextState& context, int rank) {
  const PeRange& members = context.members;
  if (rank < 0 || rank >= members.count) {
    fail(context.side->errors, members.count == 0 ? ErrorCode::not_created : ErrorCode::bad_pe,
         static_cast<std::uint64_t>(rank), members.count);
  }
  return members.at(rank);
}

/// `place` is where the `bytes` at `pointer` are, in symmetric memory.
BELFRY_INLINE Target target_at(const SideState& side, Place place, const void* pointer,
                               std::size_t bytes, int pe) {
  // Every PE's objects lie alike, and the sanitizer would not see what a NIC does to them.
  hal::sanitize_access(pointer, bytes);
  std::byte* copy = place.region->copies[pe];
  // A kernel never sends a neighbour's heap a WQE, but for an atomic.
  const bool may_post = !hal::in_kernel() || place.region != &side.heap;
  return {place, pe, copy == nullptr ? nullptr : copy + place.offset,
          may_post && (pe == side.my_pe || side.heap.copies[pe] != nullptr)};
}

/// `pe` is a valid number in the world.
BELFRY_INLINE Target resolve(const SideState& side, const void* pointer, std::size_t bytes,
                             int pe) {
  const Place place = locate_symmetric(side, pointer, bytes);
  if (place.region == nullptr) {
    fail(side.errors, ErrorCode::not_symmetric, address_of(pointer), bytes);
  }
  return target_at(side, place, pointer, bytes, pe);
}

BELFRY_INLINE void require_writable(const SideState& side, Place place) {
  if (!hal::in_kernel() && place.region != nullptr && place.region->read_only) {
    fail(side.errors, ErrorCode::read_only, address_of(place.region->base) + place.offset);
  }
}

/// For a word that must be read or written whole.
BELFRY_INLINE void require_aligned(const SideState& side, const void* pointer, std::size_t bytes) {
  if (address_of(pointer) % bytes != 0) {
    fail(side.errors, ErrorCode::misaligned, address_of(pointer), bytes);
  }
}

/// The bytes from `place`, moved on by `skip`, to the end of their chunk. A WQE has one key for
/// each end, so it cannot go further.
BELFRY_INLINE std::uint64_t left_in_chunk(Place place, std::uint64_t skip) {
  const std::uint64_t chunk_bytes = std::uint64_t{1} << place.region->chunk_shift;
  return chunk_bytes - ((place.offset + skip) & (chunk_bytes - 1));
}

BELFRY_INLINE NicAddress local_name(Place place, std::uint64_t skip) {
  const Region& region = *place.region;
  const std::uint64_t offset = place.offset + skip;
  return {region.address + offset, region.lkeys[offset >> region.chunk_shift]};
}

/// The index of the first of the queues that serve `pe`.
BELFRY_INLINE std::uint32_t first_queue_to(const ContextHead& context, int pe) {
  return (static_cast<std::uint32_t>(pe) & context.queue_mask) * context.queue_run;
}

/// The one of them that the caller's wave posts to. Neighbouring waves, and the same waves of
/// neighbouring blocks, get different ones.
BELFRY_INLINE const SendQueue& queue_for(const ContextHead& context, int pe) {
  const std::uint32_t wave =
      BELFRY_GPU_OR_HOST(false, context.queue_run == 1)
          ? 0
          : static_cast<std::uint32_t>(hal::block_in_grid()) + hal::wave_in_block();
  return context.queues[first_queue_to(context, pe) + (wave & (context.queue_run - 1))];
}

BELFRY_INLINE void count(const ContextState& context, Operation kind) {
  if (context.operations == nullptr) return;
  hal::fetch_add<Scope::device>(context.operations + static_cast<std::size_t>(kind), 1);
}

BELFRY_INLINE void count_traffic(const ContextState& context, int pe, std::size_t bytes) {
  if (context.peers == nullptr) return;
  hal::fetch_add<Scope::device>(&context.peers[pe].operations, 1);
  hal::fetch_add<Scope::device>(&context.peers[pe].bytes, bytes);
}

/// Tells the next fence that what the caller has just posted does not stay ahead by itself. The
/// fence in publish_group() orders the reservation before this count, for order_queue() to acquire.
BELFRY_INLINE void mark_overtakable(const SendQueue& queue, const SideState& side) {
  if (side.queue_order) hal::fetch_add<Scope::device>(&queue.cursors->overtakable, 1);
}

/// Posting to a ring in GPU memory releases only at device scope. A WQE that touches this node's
/// host memory needs more, or the NIC could come before the caller's earlier stores there.
BELFRY_INLINE void release_host_memory(const SendQueue& queue) {
  if (queue.pair.nic_scope == Scope::device) hal::publish_to_nic(Scope::system);
}

/// Whether the WQE moves more than a word, and so is no flag.
template <class Body>
BELFRY_INLINE bool is_payload([[maybe_unused]] const Body& body) {
  if constexpr (std::is_same_v<Body, TransferBody>) {
    return body.bytes > sizeof(std::uint64_t);
  } else {
    return false;
  }
}

BELFRY_INLINE Destination destination_of(const SideHead& side, const Region& region,
                                         std::uint64_t offset, int pe, bool payload) {
  const hal::Mkey* keys = payload ? region.payload_keys : region.rkeys;
  const auto chunk = static_cast<std::uint32_t>(offset >> region.chunk_shift);
  const std::uint32_t index = chunk * side.n_pes + pe;
  return {{region.address + offset, keys[index]},
          side.vectors + (side.vector_segments == 0 ? 0 : pe),
          side.vector_segments};
}

BELFRY_INLINE void count_wqe(const ContextState& context, int pe) {
  if (context.peers != nullptr) hal::fetch_add<Scope::device>(&context.peers[pe].wqes, 1);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
