// alltoall, alltoalls and alltoallv.
#pragma once

#include <cstddef>

#include <belfry/detail/collectives/collective.hpp>
#include <belfry/detail/collectives/local.hpp>
#include <belfry/detail/collectives/notes.hpp>

namespace belfry::detail {

/// Two arrays with a block for each rank. A block is `runs` runs of contiguous bytes.
struct Exchange {
  std::byte* dest;
  const std::byte* source;
  std::size_t runs;
  std::size_t run_bytes;
  // From the start of one run to that of the next.
  std::size_t dest_pitch;
  std::size_t source_pitch;
};

/// The counts and offsets of one array of an alltoallv, in elements and by rank.
struct Layout {
  const std::size_t* counts;
  const std::size_t* offsets;
};

/// Above this length of a block, forwarding it costs more than the messages that it saves.
constexpr std::size_t relayed_block_bytes = 256;

inline namespace BELFRY_PLATFORM {

/// Bruck's algorithm. Block j of the work area has j ranks to travel, and moves in the rounds that
/// are the set bits of j.
template <class Group>
BELFRY_OUTLINED void relay_blocks(Collective& collective, const Exchange& exchange) {
  const auto runs = static_cast<unsigned>(exchange.runs);
  const std::size_t block = runs * exchange.run_bytes;
  const auto size = static_cast<unsigned>(collective.size());
  std::byte* outbox = collective.work + size * block;
  enter_phase<Group>(collective);
  share_out<Group>(size * runs, [&](unsigned i) {
    const std::size_t run = collective.ahead(static_cast<int>(i / runs)) * runs + i % runs;
    copy_here<Thread>(collective, collective.work + i * exchange.run_bytes,
                      exchange.source + run * exchange.source_pitch, exchange.run_bytes);
  });
  for (int number = 0; number < collective.rounds(); ++number) {
    const unsigned bit = 1U << number;
    const unsigned moving = size / (2 * bit) * bit + ((size & bit) != 0 ? size % bit : 0);
    const auto held = [&](unsigned i) { return collective.work + (2 * i - i % bit + bit) * block; };
    std::byte* landing = collective.inbox + number * (size / 2) * block;
    share_out<Group>(moving, [&](unsigned i) {
      copy_here<Thread>(collective, outbox + i * block, held(i), block);
    });
    run_round<Group>(collective,
                     {number, collective.ahead(1 << number), {landing, outbox, moving * block}});
    share_out<Group>(moving, [&](unsigned i) {
      copy_here<Thread>(collective, held(i), landing + i * block, block);
    });
  }
  share_out<Group>(size * runs, [&](unsigned i) {
    const std::size_t run = collective.ahead(-static_cast<int>(i / runs)) * runs + i % runs;
    copy_here<Thread>(collective, exchange.dest + run * exchange.dest_pitch,
                      collective.work + i * exchange.run_bytes, exchange.run_bytes);
  });
}

template <class Group>
BELFRY_OUTLINED void send_blocks(Collective& collective, const Exchange& exchange) {
  const auto transfer = [&](int rank, std::size_t run) {
    return Transfer{exchange.dest + (collective.rank * exchange.runs + run) * exchange.dest_pitch,
                    exchange.source + (rank * exchange.runs + run) * exchange.source_pitch,
                    exchange.run_bytes};
  };
  meet<Group>(collective);
  if (exchange.runs == 1) {
    dispatch_each<Direction::put, Group>(collective, collective.size(), [&](int i) {
      return Delivery{transfer(collective.ahead(i), 0), collective.ahead(i)};
    });
  } else {
    for (int i = 0; i < collective.size(); ++i) {
      const int rank = collective.ahead(i);
      share_out<Group>(exchange.runs, [&](std::size_t run) {
        dispatch<Direction::put, Thread>(collective, transfer(rank, run), rank);
      });
    }
  }
  complete_and_meet<Group>(collective);
}

template <class Group>
BELFRY_OUTLINED void alltoalls(Collective& collective, std::byte* dest, const std::byte* source,
                               std::ptrdiff_t dest_stride, std::ptrdiff_t source_stride,
                               std::size_t count, std::size_t element_bytes) {
  if (count == 0) return;
  if (dest_stride < 1 || source_stride < 1) {
    fail(collective.side().errors, ErrorCode::bad_stride, dest_stride, source_stride);
  }
  const std::size_t block = times(collective, count, element_bytes);
  const bool dense = dest_stride == 1 && source_stride == 1;
  const Exchange exchange = dense ? Exchange{dest, source, 1, block, block, block}
                                  : Exchange{dest,
                                             source,
                                             count,
                                             element_bytes,
                                             times(collective, dest_stride, element_bytes),
                                             times(collective, source_stride, element_bytes)};
  const std::size_t size = collective.size();
  const std::size_t runs = times(collective, exchange.runs, size);
  const std::size_t extent =
      times(collective, runs, exchange.dest_pitch) - exchange.dest_pitch + exchange.run_bytes;
  require_destination(collective, dest, extent);
  require_source(collective, source, block);
  // Strided arrays may interleave.
  if (dense) require_apart(collective, dest, extent, source, extent);
  if (collective.team != nullptr && block <= relayed_block_bytes &&
      collective.rounds() * (size / 2) * block <= collective.room() &&
      (size + size / 2) * block <= TeamMemory::work_bytes) {
    relay_blocks<Group>(collective, exchange);
  } else {
    send_blocks<Group>(collective, exchange);
  }
}

/// Only a receiver knows where a block goes, so it first tells the sender.
template <class Group>
BELFRY_OUTLINED void alltoallv(Collective& collective, std::byte* dest, const Layout& in,
                               const std::byte* source, const Layout& out,
                               std::size_t element_bytes) {
  const std::size_t table_bytes = collective.size() * sizeof(std::size_t);
  require_source(collective, in.counts, table_bytes);
  require_source(collective, in.offsets, table_bytes);
  require_source(collective, out.counts, table_bytes);
  require_source(collective, out.offsets, table_bytes);
  const auto entry = [&](const Layout& layout, int rank) {
    Note note{};
    copy_here<Thread>(collective, &note.count, layout.counts + rank, sizeof note.count);
    copy_here<Thread>(collective, &note.offset, layout.offsets + rank, sizeof note.offset);
    return note;
  };
  swap_notes<Group>(
      collective, [&](int rank) { return entry(in, rank); },
      [&](int nearest, int count) {
        dispatch_each<Direction::put, Group>(collective, count, [&](int i) {
          const int rank = collective.ahead(nearest + i);
          const Note room = read_note(collective, i);
          const Note sent = entry(out, rank);
          if (sent.count > room.count) {
            fail(collective.side().errors, ErrorCode::no_room, rank, sent.count, room.count);
          }
          return Delivery{{dest + room.offset * element_bytes, source + sent.offset * element_bytes,
                           times(collective, sent.count, element_bytes)},
                          rank};
        });
      });
  complete_and_meet<Group>(collective);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
