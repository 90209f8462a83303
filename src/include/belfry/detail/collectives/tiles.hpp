// Collectives on tiles. Between two meetings, each member that wants data gets it from the others'
// sources. So only the sources need lie alike.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/detail/collectives/collective.hpp>
#include <belfry/detail/collectives/local.hpp>
#include <belfry/detail/describe.hpp>
#include <belfry/detail/planes.hpp>

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

/// Tells the checker whether the call reads this PE's source, and how many tiles it writes, each
/// `step` bytes after the last.
template <int Dims>
BELFRY_INLINE void announce_tiles(const Planes<Dims>& planes, bool reads, int written,
                                  std::uint64_t step = 0) {
  hal::tell_checker([&](auto& checker) {
    if (reads) {
      planes.for_each(
          [&](const StridedBlocks& one) { checker.touch(one.extent(one.remote), false); });
    }
    for (int i = 0; i < written; ++i) {
      planes.for_each([&](const StridedBlocks& one) { checker.touch(one.extent(one.local), true); },
                      i * step);
    }
  });
}

/// Starts getting the source of `rank`, into the destination moved on by `skip` bytes.
template <class Group, int Dims>
BELFRY_INLINE void fetch_tile(const Collective& collective, const Planes<Dims>& planes, int rank,
                              std::uint64_t skip = 0) {
  planes.for_each(
      [&](const StridedBlocks& blocks) {
        transfer_blocks<Direction::get, Group>(*collective.context, blocks,
                                               collective.members.at(rank), Blocking::no);
      },
      skip);
}

/// Combines every member's remote blocks, in order of rank, into the caller's local ones. They are
/// packed into one half of the work area, and the operands land in the other.
template <class Group>
BELFRY_OUTLINED void reduce_blocks(const Collective& collective, const Arithmetic& arithmetic,
                                   const StridedBlocks& blocks) {
  constexpr std::size_t half = TeamMemory::work_bytes / 2;
  if (blocks.local.first == nullptr) {
    fail(collective.side().errors, ErrorCode::null_buffer, blocks.bytes * blocks.count);
  }
  std::byte* sum = collective.work;
  const std::size_t most = half - half % arithmetic.element_bytes;
  for (std::size_t column = 0; column < blocks.bytes; column += most) {
    const std::size_t width = hal::smaller(most, blocks.bytes - column);
    for (std::size_t row = 0; row < blocks.count; row += half / width) {
      const std::size_t rows = hal::smaller(half / width, blocks.count - row);
      const Spaced operands{element(blocks.remote, row) + column, blocks.remote.step};
      for (int rank = 0; rank < collective.size(); ++rank) {
        transfer_blocks<Direction::get, Group>(
            *collective.context, {operands, {rank == 0 ? sum : sum + half, width}, width, rows},
            collective.members.at(rank), Blocking::yes);
        if (rank != 0)
          combine_here<Group>(collective, arithmetic, sum, sum, sum + half, rows * width);
      }
      if (rows == 1) {
        copy_here<Group>(collective, element(blocks.local, row) + column, sum, width);
        continue;
      }
      share_out<Group>(rows, [&](std::size_t i) {
        copy_here<Thread>(collective, element(blocks.local, row + i) + column, sum + i * width,
                          width);
      });
    }
  }
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
