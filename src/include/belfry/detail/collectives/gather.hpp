// collect and fcollect.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/detail/collectives/local.hpp>
#include <belfry/detail/collectives/notes.hpp>
#include <belfry/detail/collectives/party.hpp>
#include <belfry/detail/describe.hpp>

namespace belfry::detail {

/// How an array is cut into one block for each rank.
struct Blocks {
  std::size_t each;  ///< The length of all but the last, unless there are `starts`.
  std::size_t total;
  const std::uint64_t* starts = nullptr;  ///< By rank.
};

inline namespace BELFRY_PLATFORM {

/// Where a rank's block starts. That of `party.size()` is the end.
BELFRY_INLINE std::size_t start_of(const Party& party, const Blocks& blocks, int rank) {
  if (rank == party.size()) return blocks.total;
  return blocks.starts == nullptr ? rank * blocks.each
                                  : observe(party.side(), blocks.starts + rank);
}

/// The rounds of a phase that fills in `array`, in which each member has its own block. This is
/// Bruck's algorithm without the rotation: a member passes on the blocks that end with its own,
/// twice as many each round, and gets each block once.
template <class Group>
BELFRY_OUTLINED void gather_blocks(const Party& party, std::byte* array, const Blocks& blocks) {
  const auto parcel = [&](int first, int end) {
    const std::size_t start = start_of(party, blocks, first);
    return Parcel{array + start, array + start, start_of(party, blocks, end) - start};
  };
  for (int number = 0; number < party.rounds(); ++number) {
    const int distance = 1 << number;
    const int first = party.rank + 1 - hal::smaller(distance, party.size() - distance);
    play<Group>(party,
                {number, party.ahead(distance), parcel(first < 0 ? 0 : first, party.rank + 1),
                 first < 0 ? parcel(first + party.size(), party.size()) : Parcel{}});
  }
}

/// A whole phase, which leaves every member's `bytes` in the inbox.
template <class Group>
BELFRY_OUTLINED void gather_in_inbox(Party& party, const void* source, std::size_t bytes) {
  enter_phase<Group>(party);
  copy_here<Group>(party, party.inbox + party.rank * bytes, source, bytes);
  gather_blocks<Group>(party, party.inbox, {bytes, bytes * party.size()});
}

template <class Group>
BELFRY_OUTLINED void fcollect(Party& party, std::byte* dest, const std::byte* source,
                              std::size_t bytes) {
  if (bytes == 0) return;
  const std::size_t total = times(party, party.size(), bytes);
  require_destination(party, dest, total);
  require_source(party, source, bytes);
  if (total <= party.room()) {
    gather_in_inbox<Group>(party, source, bytes);
    return copy_here<Group>(party, dest, party.inbox, total);
  }
  copy_here<Group>(party, dest + party.rank * bytes, source, bytes);
  meet<Group>(party);
  enter_phase<Group>(party);
  gather_blocks<Group>(party, dest, {bytes, total});
}

/// For members whose lengths do not all fit in an inbox.
template <class Group>
BELFRY_OUTLINED void collect_directly(Party& party, std::byte* dest, const std::byte* source,
                                      std::size_t bytes) {
  std::size_t start = 0;
  swap_notes<Group>(
      party, [&](int) { return Note{bytes, 0}; },
      [&](int nearest, int count) {
        start += once<Group>([&] {
          std::size_t sum = 0;
          for (int i = 0; i < count; ++i) {
            if (party.ahead(nearest + i) < party.rank) sum += read_note(party, i).count;
          }
          return sum;
        });
      });
  dispatch_each<Direction::put, Group>(party, party.size(), [&](int i) {
    return Delivery{{dest + start, source, bytes}, party.ahead(i)};
  });
  complete_and_meet<Group>(party);
}

template <class Group>
BELFRY_OUTLINED void collect(Party& party, std::byte* dest, const std::byte* source,
                             std::size_t bytes) {
  require_source(party, source, bytes);
  if (bytes != 0) require_destination(party, dest, bytes);
  if (party.size() * sizeof(std::uint64_t) > party.room()) {
    return collect_directly<Group>(party, dest, source, bytes);
  }
  static_assert(TeamMemory::work_bytes >= TeamMemory::inbox_bytes);
  const std::uint64_t length = bytes;
  gather_in_inbox<Group>(party, &length, sizeof length);
  auto* starts = reinterpret_cast<std::uint64_t*>(party.work);
  const std::size_t total = once<Group>([&] {
    std::uint64_t sum = 0;
    for (int rank = 0; rank < party.size(); ++rank) {
      copy_here<Thread>(party, starts + rank, &sum, sizeof sum);
      sum += observe(party.side(), reinterpret_cast<const std::uint64_t*>(party.inbox) + rank);
    }
    return sum;
  });
  if (total == 0) return;
  require_destination(party, dest, total);
  announce_arrays({dest, total}, {});
  const Blocks blocks{0, total, starts};
  copy_here<Group>(party, dest + start_of(party, blocks, party.rank), source, bytes);
  enter_phase<Group>(party);
  gather_blocks<Group>(party, dest, blocks);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
