// Lets each member tell each other one where to put its data, however many members there are.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/detail/collectives/collective.hpp>
#include <belfry/detail/collectives/local.hpp>

namespace belfry::detail {

struct Note {
  std::uint64_t count;
  std::uint64_t offset;
};

inline namespace BELFRY_PLATFORM {

BELFRY_OUTLINED Note read_note(const Collective& collective, int index) {
  Note note{};
  copy_here<Thread>(collective, &note, collective.inbox + index * sizeof note, sizeof note);
  return note;
}

/// Sends `write(rank)` to every rank, this one too, an inboxful at a time. For each inboxful it
/// calls `read(nearest, count)`: note i is from `collective.ahead(nearest + i)`. Every member has
/// entered the call by then.
template <class Group, class Write, class Read>
BELFRY_INLINE void swap_notes(Collective& collective, Write write, Read read) {
  const int most = static_cast<int>((collective.team != nullptr
                                         ? collective.room()
                                         : Collective::active_inbox_words * sizeof(std::uint64_t)) /
                                    sizeof(Note));
  for (int nearest = 0; nearest < collective.size(); nearest += most) {
    const int count = hal::smaller(most, collective.size() - nearest);
    enter_phase<Group>(collective);
    for (unsigned i = Group::rank(); i < static_cast<unsigned>(count); i += Group::size()) {
      const int rank = collective.ahead(-nearest - static_cast<int>(i));
      // It is copied before dispatch() returns, since the NIC has no key for it.
      const Note note = write(rank);
      dispatch<Direction::put, Thread>(collective,
                                       {collective.inbox + i * sizeof note,
                                        reinterpret_cast<const std::byte*>(&note), sizeof note},
                                       rank);
    }
    complete<Group>(collective);
    hear_from_all<Group>(collective);
    read(nearest, count);
    if (!hal::in_kernel() && collective.team == nullptr) {
      const std::uint64_t zeroes[Collective::active_inbox_words] = {};
      copy_here<Thread>(collective, collective.inbox, zeroes, count * sizeof(Note));
    }
  }
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
