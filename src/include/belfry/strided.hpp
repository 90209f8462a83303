// Puts and gets of elements, or blocks of them, that are evenly spaced, for kernels and host
// threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <belfry/context.hpp>

namespace belfry {
namespace detail {

/// Evenly spaced elements.
struct Spaced {
  const void* first;
  std::uint64_t step;  ///< In bytes, modulo 2^64.
};

/// What a strided transfer moves: `count` blocks of `bytes` each.
struct StridedBlocks {
  Spaced remote;
  Spaced local;
  std::size_t bytes;
  std::size_t count;

  [[nodiscard]] BELFRY_HD bool is_dense() const {
    return count <= 1 || bytes == 0 || (remote.step == bytes && local.step == bytes);
  }
  /// `end` is `remote` or `local`.
  [[nodiscard]] BELFRY_HD hal::Extent extent(const Spaced& end) const {
    return is_dense() ? hal::Extent{end.first, bytes * count}
                      : hal::Extent{end.first, bytes, count, static_cast<std::int64_t>(end.step)};
  }
};

/// The blocks of a strided transfer that one thread moves: `from`, `from + step` and so on.
struct StridedShare {
  Spaced remote;
  Spaced local;
  std::size_t element_bytes;
  std::size_t from;
  std::size_t step;
  std::size_t count;  ///< Of the whole transfer.
  int pe;
};

inline namespace BELFRY_PLATFORM {

template <class T>
BELFRY_INLINE Spaced spaced(const SideState& side, const T* first, std::ptrdiff_t stride) {
  const auto bits = static_cast<std::uint64_t>(stride);
  return {first, stride < 0 ? 0 - bytes_of<T>(side, 0 - bits) : bytes_of<T>(side, bits)};
}

/// Integer arithmetic, since the result has yet to be checked.
BELFRY_INLINE std::byte* element(const Spaced& elements, std::size_t index) {
  return reinterpret_cast<std::byte*>(address_of(elements.first) + index * elements.step);
}

BELFRY_INLINE Target remote_element(const SideState& side, const StridedShare& share,
                                    std::size_t index) {
  return resolve(side, element(share.remote, index), share.element_bytes, share.pe);
}

/// Whether each element of a get would otherwise take a staging buffer and a round trip of its own.
BELFRY_INLINE bool is_worth_gathering(const SideState& side, const StridedShare& share) {
  const void* local = share.local.first;
  return local != nullptr && share.element_bytes <= side.staging.buffer_bytes &&
         remote_element(side, share, 0).direct == nullptr &&
         locate(side, local, share.element_bytes).region == nullptr &&
         BELFRY_GPU_OR_HOST(true, side.gpu.calls == nullptr || !is_gpu_buffer(side, local));
}

/// Reads as many elements as fill a staging buffer, waits once, and then spreads them out.
BELFRY_OUTLINED void get_gathered(const ContextState& context, const StridedShare& share) {
  const SideState& side = *context.side;
  const std::size_t bytes = share.element_bytes;
  for (std::size_t next = share.from; next < share.count;) {
    const std::size_t batch = hal::smaller<std::size_t>(side.staging.buffer_bytes / bytes,
                                                        (share.count - next - 1) / share.step + 1);
    with_scratch(side.staging, side.errors, [&](std::byte* scratch, NicAddress name) {
      Position end(0);
      for (std::size_t i = 0; i < batch; ++i) {
        const Target target = remote_element(side, share, next + i * share.step);
        count_traffic(context, share.pe, bytes);
        for (std::uint64_t done = 0; done < bytes;) {
          const std::uint32_t piece = next_piece(side, target, done, bytes - done);
          const NicAddress into{name.address + i * bytes + done, name.key};
          end = send(context, target, done, TransferBody{Direction::get, into, piece});
          done += piece;
        }
      }
      await(queue_for(context, share.pe), end, side.errors);
      hal::will_read(scratch, batch * bytes);
      for (std::size_t i = 0; i < batch; ++i) {
        hal::copy(element(share.local, next + i * share.step), scratch + i * bytes, bytes);
      }
    });
    next += batch * share.step;
  }
}

template <Direction D>
BELFRY_OUTLINED void transfer_share(const ContextState& context, const StridedShare& share,
                                    Blocking blocking) {
  if (D == Direction::get && is_worth_gathering(*context.side, share)) {
    get_gathered(context, share);
    return;
  }
  // One queue serves the PE and completes in order, so the last WQE vouches for all.
  Pending last;
  for (std::size_t i = share.from; i < share.count; i += share.step) {
    const Pending pending =
        start_transfer<D, Thread>(context, remote_element(*context.side, share, i),
                                  element(share.local, i), share.element_bytes);
    if (pending.queue != nullptr) last = pending;
  }
  if (blocking == Blocking::yes) await(context, last);
}

/// Each thread takes whole blocks, unless they are copies that have a word for every thread. `pe`
/// is a number in the world.
template <Direction D, class Group>
BELFRY_OUTLINED void transfer_blocks(const ContextState& context, const StridedBlocks& blocks,
                                     int pe, Blocking blocking) {
  if (blocks.is_dense()) {
    transfer<D, Group>(context, blocks.remote.first, blocks.local.first,
                       blocks.bytes * blocks.count, pe, blocking);
    return;
  }
  const SideState& side = *context.side;
  const StridedShare share{
      blocks.remote, blocks.local, blocks.bytes, Group::rank(), Group::size(), blocks.count, pe};
  Group::sync();
  if (Group::size() > 1 && blocks.bytes >= Group::size() * sizeof(std::uint32_t) &&
      remote_element(side, share, 0).direct != nullptr) {
    for (std::size_t i = 0; i < blocks.count; ++i) {
      start_transfer<D, Group>(context, remote_element(side, share, i), element(blocks.local, i),
                               blocks.bytes);
    }
  } else {
    transfer_share<D>(context, share, blocking);
  }
  Group::sync();
}

/// The same as a blocking call of the program's, to a rank in the context's team.
template <Direction D, class Group>
BELFRY_INLINE void transfer_announced(const ContextState& context, const StridedBlocks& blocks,
                                      int rank) {
  const int pe = world_pe(context, rank);
  const hal::Announced call(Group::callers, [&] {
    return transfer_call(context, D == Direction::put ? CallKind::put : CallKind::get, rank,
                         blocks.extent(blocks.remote), blocks.extent(blocks.local), true);
  });
  transfer_blocks<D, Group>(context, blocks, pe, Blocking::yes);
}

template <Direction D, class Group, class T>
BELFRY_HD void transfer_strided(const ContextState& context, const T* remote, const T* local,
                                std::ptrdiff_t remote_stride, std::ptrdiff_t local_stride,
                                std::size_t block, std::size_t blocks, int rank) {
  const SideState& side = *context.side;
  if (Group::rank() == 0) count(context, D == Direction::put ? Operation::put : Operation::get);
  const std::size_t bytes = bytes_of<T>(side, block);
  if (bytes != 0) times(side, blocks, bytes);
  transfer_announced<D, Group>(context,
                               {spaced(side, remote, blocks > 1 ? remote_stride : 0),
                                spaced(side, local, blocks > 1 ? local_stride : 0), bytes, blocks},
                               rank);
}

/// Which of two overlapping blocks landed last would be left to chance.
BELFRY_INLINE void require_blocks_apart(const SideState& side, std::ptrdiff_t stride,
                                        std::size_t block, std::size_t blocks) {
  const auto bits = static_cast<std::uint64_t>(stride);
  if (blocks > 1 && (stride < 0 ? 0 - bits : bits) < block) {
    fail(side.errors, ErrorCode::blocks_overlap, bits, block);
  }
}

}  // namespace BELFRY_PLATFORM
}  // namespace detail

inline namespace BELFRY_PLATFORM {

// These copy `source[i * source_stride]` to `dest[i * dest_stride]` for each i below `count`, and
// are otherwise as the context's put() and get(). A stride may be negative, and the source's 0.

template <class Group, class T>
BELFRY_HD void iput(BasicContext<Group> context, T* dest, const detail::Same<T>* source,
                    std::ptrdiff_t dest_stride, std::ptrdiff_t source_stride, std::size_t count,
                    int pe) {
  detail::transfer_strided<detail::Direction::put, Group, T>(
      context.state(), dest, source, dest_stride, source_stride, 1, count, pe);
}

template <class Group, class T>
BELFRY_HD void iget(BasicContext<Group> context, T* dest, const detail::Same<T>* source,
                    std::ptrdiff_t dest_stride, std::ptrdiff_t source_stride, std::size_t count,
                    int pe) {
  detail::transfer_strided<detail::Direction::get, Group, T>(
      context.state(), source, dest, source_stride, dest_stride, 1, count, pe);
}

// The same for `blocks` blocks of `block` elements each. Strides are still in elements. The
// destination's blocks must not overlap.

template <class Group, class T>
BELFRY_HD void ibput(BasicContext<Group> context, T* dest, const detail::Same<T>* source,
                     std::ptrdiff_t dest_stride, std::ptrdiff_t source_stride, std::size_t block,
                     std::size_t blocks, int pe) {
  detail::require_blocks_apart(*context.state().side, dest_stride, block, blocks);
  detail::transfer_strided<detail::Direction::put, Group, T>(
      context.state(), dest, source, dest_stride, source_stride, block, blocks, pe);
}

template <class Group, class T>
BELFRY_HD void ibget(BasicContext<Group> context, T* dest, const detail::Same<T>* source,
                     std::ptrdiff_t dest_stride, std::ptrdiff_t source_stride, std::size_t block,
                     std::size_t blocks, int pe) {
  detail::require_blocks_apart(*context.state().side, dest_stride, block, blocks);
  detail::transfer_strided<detail::Direction::get, Group, T>(
      context.state(), source, dest, source_stride, dest_stride, block, blocks, pe);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry
