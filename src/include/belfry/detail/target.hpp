// Turns a caller's address and PE into a way of getting there, or rejects them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <belfry/detail/fault.hpp>
#include <belfry/detail/queue/publish.hpp>
#include <belfry/detail/state.hpp>
#include <belfry/hal/atomic.hpp>
#include <belfry/hal/bits.hpp>

namespace belfry::detail {

/// A place in a symmetric region.
struct Place {
  const SymmetricRegion* region;  ///< Null: the memory is not symmetric.
  std::uint64_t offset;
};

/// Bytes of another PE that are known to exist.
struct Target {
  Place place;
  int pe;  ///< Its number in the world.
  /// Where loads and stores reach them. Null if only the NIC does.
  std::byte* direct;
};

inline namespace BELFRY_PLATFORM {

BELFRY_INLINE std::uint64_t address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

/// The length of `count` elements. Those of `void` are bytes.
template <class T>
BELFRY_INLINE std::size_t bytes_of(const SideState& side, std::size_t count) {
  constexpr std::size_t size = sizeof(std::conditional_t<std::is_void_v<T>, std::byte, T>);
  if (count > ~std::size_t{0} / size) fail(side.alarm, FaultKind::too_long, count, size);
  return count * size;
}

BELFRY_INLINE Place locate(const SideState& side, const void* pointer, std::size_t bytes) {
  const SymmetricRegion& heap = side.heap;
  const std::uint64_t offset = address_of(pointer) - address_of(heap.base);
  const std::uint64_t size = hal::load_setting(&heap.size);
  if (offset < size && bytes <= size - offset) return {&heap, offset};
  return {nullptr, 0};
}

/// The number in the world of the PE that the context's team calls `rank`.
BELFRY_INLINE int world_pe(const ContextState& context, int rank) {
  const PeRange& members = context.members;
  if (rank < 0 || rank >= members.count) {
    fail(context.side->alarm, FaultKind::bad_pe, static_cast<std::uint64_t>(rank), members.count);
  }
  return members.first + rank * members.stride;
}

/// `pe` is a valid number in the world.
BELFRY_INLINE Target resolve(const SideState& side, const void* pointer, std::size_t bytes,
                             int pe) {
  const Place place = locate(side, pointer, bytes);
  if (place.region == nullptr) {
    fail(side.alarm, FaultKind::not_symmetric, address_of(pointer), bytes);
  }
  std::byte* copy = place.region->copies[pe];
  return {place, pe, copy == nullptr ? nullptr : copy + place.offset};
}

/// For a word that must be read or written whole.
BELFRY_INLINE void require_aligned(const SideState& side, const void* pointer, std::size_t bytes) {
  if (address_of(pointer) % bytes != 0) {
    fail(side.alarm, FaultKind::misaligned, address_of(pointer), bytes);
  }
}

/// The bytes from `place`, moved on by `skip`, to the end of their chunk. A WQE has one key for
/// each end, so it cannot go further.
BELFRY_INLINE std::uint64_t left_in_chunk(Place place, std::uint64_t skip) {
  const std::uint64_t chunk_bytes = std::uint64_t{1} << place.region->chunk_shift;
  return chunk_bytes - ((place.offset + skip) & (chunk_bytes - 1));
}

BELFRY_INLINE NicAddress local_name(Place place, std::uint64_t skip) {
  const SymmetricRegion& region = *place.region;
  const std::uint64_t offset = place.offset + skip;
  return {region.address + offset, region.local_keys[offset >> region.chunk_shift]};
}

BELFRY_INLINE const SendQueue& queue_for(const ContextState& context, int pe) {
  return context.queues[static_cast<std::uint32_t>(pe) & context.queue_mask];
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

/// Posts a WQE for `target`, moved on by `skip`.
template <class Body>
BELFRY_INLINE Position send(const ContextState& context, const Target& target, std::uint64_t skip,
                            const Body& body) {
  const SideState& side = *context.side;
  const SymmetricRegion& region = *target.place.region;
  const std::uint64_t offset = target.place.offset + skip;
  const std::uint64_t chunk = offset >> region.chunk_shift;
  const Destination to{
      {region.address + offset, region.remote_keys[chunk * side.n_pes + target.pe]},
      side.vectors + (side.vector_segments == 0 ? 0 : target.pe),
      side.vector_segments};
  if (context.peers != nullptr) hal::fetch_add<Scope::device>(&context.peers[target.pe].wqes, 1);
  return post(queue_for(context, target.pe), to, body, side.alarm);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
