// Lets each member tell each other one where to put its data, however many members there are.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/detail/collectives/local.hpp>
#include <belfry/detail/collectives/party.hpp>

namespace belfry::detail {

struct Note {
  std::uint64_t count;
  std::uint64_t offset;
};

inline namespace BELFRY_PLATFORM {

BELFRY_OUTLINED Note read_note(const Party& party, int index) {
  Note note{};
  copy_here<Thread>(party, &note, party.inbox + index * sizeof note, sizeof note);
  return note;
}

/// Sends `write(rank)` to every rank, this one too, an inboxful at a time. For each inboxful it
/// calls `read(nearest, count)`: note i is from `party.ahead(nearest + i)`. Every member has
/// entered the call by then.
template <class Group, class Write, class Read>
BELFRY_INLINE void swap_notes(Party& party, Write write, Read read) {
  const int most = static_cast<int>(
      (party.team != nullptr ? party.room() : Party::active_inbox_words * sizeof(std::uint64_t)) /
      sizeof(Note));
  for (int nearest = 0; nearest < party.size(); nearest += most) {
    const int count = hal::smaller(most, party.size() - nearest);
    enter_phase<Group>(party);
    for (unsigned i = Group::rank(); i < static_cast<unsigned>(count); i += Group::size()) {
      const int rank = party.ahead(-nearest - static_cast<int>(i));
      // It is copied before dispatch() returns, since the NIC has no key for it.
      const Note note = write(rank);
      dispatch<Direction::put, Thread>(
          party,
          {party.inbox + i * sizeof note, reinterpret_cast<const std::byte*>(&note), sizeof note},
          rank);
    }
    complete<Group>(party);
    hear_from_all<Group>(party);
    read(nearest, count);
    if (!hal::in_kernel() && party.team == nullptr) {
      const std::uint64_t zeroes[Party::active_inbox_words] = {};
      copy_here<Thread>(party, party.inbox, zeroes, count * sizeof(Note));
    }
  }
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
