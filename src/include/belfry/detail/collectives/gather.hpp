// collect and fcollect.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/detail/collectives/collective.hpp>
#include <belfry/detail/collectives/local.hpp>
#include <belfry/detail/collectives/notes.hpp>
#include <belfry/detail/describe.hpp>

namespace belfry::detail {

/// How an array is cut into one block for each rank.
struct Blocks {
  std::size_t each;  ///< The length of all but the last, unless there are `starts`.
  std::size_t total;
  const std::uint64_t* starts = nullptr;  ///< By rank.
};

inline namespace BELFRY_PLATFORM {

/// Where a rank's block starts. That of `collective.size()` is the end.
BELFRY_INLINE std::size_t start_of(const Collective& collective, const Blocks& blocks, int rank) {
  if (rank == collective.size()) return blocks.total;
  return blocks.starts == nullptr ? rank * blocks.each
                                  : observe(collective.side(), blocks.starts + rank);
}

/// The rounds of a phase that fills in `array`, in which each member has its own block. This is
/// Bruck's algorithm without the rotation: a member passes on the blocks that end with its own,
/// twice as many each round, and gets each block once.
template <class Group>
BELFRY_OUTLINED void gather_blocks(const Collective& collective, std::byte* array,
                                   const Blocks& blocks) {
  const auto transfer = [&](int first, int end) {
    const std::size_t start = start_of(collective, blocks, first);
    return Transfer{array + start, array + start, start_of(collective, blocks, end) - start};
  };
  for (int number = 0; number < collective.rounds(); ++number) {
    const int distance = 1 << number;
    const int first = collective.rank + 1 - hal::smaller(distance, collective.size() - distance);
    run_round<Group>(
        collective,
        {number, collective.ahead(distance), transfer(first < 0 ? 0 : first, collective.rank + 1),
         first < 0 ? transfer(first + collective.size(), collective.size()) : Transfer{}});
  }
}

/// A whole phase, which leaves every member's `bytes` in the inbox.
template <class Group>
BELFRY_OUTLINED void gather_in_inbox(Collective& collective, const void* source,
                                     std::size_t bytes) {
  enter_phase<Group>(collective);
  copy_here<Group>(collective, collective.inbox + collective.rank * bytes, source, bytes);
  gather_blocks<Group>(collective, collective.inbox, {bytes, bytes * collective.size()});
}

template <class Group>
BELFRY_OUTLINED void fcollect(Collective& collective, std::byte* dest, const std::byte* source,
                              std::size_t bytes) {
  if (bytes == 0) return;
  const std::size_t total = times(collective, collective.size(), bytes);
  require_destination(collective, dest, total);
  require_source(collective, source, bytes);
  if (total <= collective.room()) {
    gather_in_inbox<Group>(collective, source, bytes);
    return copy_here<Group>(collective, dest, collective.inbox, total);
  }
  copy_here<Group>(collective, dest + collective.rank * bytes, source, bytes);
  meet<Group>(collective);
  enter_phase<Group>(collective);
  gather_blocks<Group>(collective, dest, {bytes, total});
}

/// For members whose lengths do not all fit in an inbox.
template <class Group>
BELFRY_OUTLINED void collect_directly(Collective& collective, std::byte* dest,
                                      const std::byte* source, std::size_t bytes) {
  std::size_t start = 0;
  swap_notes<Group>(
      collective, [&](int) { return Note{bytes, 0}; },
      [&](int nearest, int count) {
        start += once<Group>([&] {
          std::size_t sum = 0;
          for (int i = 0; i < count; ++i) {
            if (collective.ahead(nearest + i) < collective.rank)
              sum += read_note(collective, i).count;
          }
          return sum;
        });
      });
  dispatch_each<Direction::put, Group>(collective, collective.size(), [&](int i) {
    return Delivery{{dest + start, source, bytes}, collective.ahead(i)};
  });
  complete_and_meet<Group>(collective);
}

template <class Group>
BELFRY_OUTLINED void collect(Collective& collective, std::byte* dest, const std::byte* source,
                             std::size_t bytes) {
  require_source(collective, source, bytes);
  if (bytes != 0) require_destination(collective, dest, bytes);
  if (collective.size() * sizeof(std::uint64_t) > collective.room()) {
    return collect_directly<Group>(collective, dest, source, bytes);
  }
  static_assert(TeamMemory::work_bytes >= TeamMemory::inbox_bytes);
  const std::uint64_t length = bytes;
  gather_in_inbox<Group>(collective, &length, sizeof length);
  auto* starts = reinterpret_cast<std::uint64_t*>(collective.work);
  const std::size_t total = once<Group>([&] {
    std::uint64_t sum = 0;
    for (int rank = 0; rank < collective.size(); ++rank) {
      copy_here<Thread>(collective, starts + rank, &sum, sizeof sum);
      sum += observe(collective.side(),
                     reinterpret_cast<const std::uint64_t*>(collective.inbox) + rank);
    }
    return sum;
  });
  if (total == 0) return;
  require_destination(collective, dest, total);
  announce_arrays({dest, total}, {});
  const Blocks blocks{0, total, starts};
  copy_here<Group>(collective, dest + start_of(collective, blocks, collective.rank), source, bytes);
  enter_phase<Group>(collective);
  gather_blocks<Group>(collective, dest, blocks);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
