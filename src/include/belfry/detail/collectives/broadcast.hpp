#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/detail/collectives/local.hpp>
#include <belfry/detail/collectives/party.hpp>

namespace belfry {

/// Whether a broadcast also fills in the root's own destination.
enum class RootCopy : std::uint8_t { no, yes };

namespace detail {

/// Above this, sending the whole message in each round costs more than two further phases.
constexpr std::size_t tree_broadcast_bytes = 32768;

inline namespace BELFRY_PLATFORM {

/// The rounds of a phase that takes the root's `source` to the others' `array`. They are those of a
/// barrier, among which the data follows a binomial tree.
template <class Group>
BELFRY_OUTLINED void spread(const Party& party, std::byte* array, const std::byte* source,
                            std::size_t bytes, int root) {
  const int place = party.ahead(-root);
  for (int number = 0; number < party.rounds(); ++number) {
    const int distance = 1 << number;
    const bool passes_on = place < distance && place + distance < party.size();
    play<Group>(party, {number,
                        party.ahead(distance),
                        {array, place == 0 ? source : array, passes_on ? bytes : 0}});
  }
}

/// The root deals a slice to each other member, which passes it to the rest.
template <class Group>
BELFRY_OUTLINED void deal_and_share(Party& party, std::byte* dest, const std::byte* source,
                                    std::size_t bytes, int root) {
  const int others = party.size() - 1;
  const std::size_t each = (bytes / others / TeamMemory::alignment + 1) * TeamMemory::alignment;
  const auto slice = [&](int index, const std::byte* from, int receiver) {
    const std::size_t start = hal::smaller(index * each, bytes);
    return Delivery{{dest + start, from + start, hal::smaller(each, bytes - start)},
                    (root + 1 + receiver) % party.size()};
  };
  const int mine = party.ahead(-root) - 1;
  if (party.rank == root) {
    dispatch_each<Direction::put, Group>(party, others, [&](int i) { return slice(i, source, i); });
  }
  complete_and_meet<Group>(party);
  if (party.rank != root) {
    dispatch_each<Direction::put, Group>(
        party, others - 1, [&](int i) { return slice(mine, dest, (mine + 1 + i) % others); });
  }
  complete_and_meet<Group>(party);
}

template <class Group>
BELFRY_OUTLINED void broadcast(Party& party, std::byte* dest, const std::byte* source,
                               std::size_t bytes, int root, RootCopy root_copy) {
  if (root < 0 || root >= party.size()) {
    fail(party.side().alarm, FaultKind::bad_root, root, party.size());
  }
  if (bytes == 0) return;
  require_destination(party, dest, bytes);
  if (party.rank == root) require_source(party, source, bytes);
  if (bytes <= party.room()) {
    enter_phase<Group>(party);
    spread<Group>(party, party.inbox, source, bytes, root);
    if (party.rank != root) copy_here<Group>(party, dest, party.inbox, bytes);
  } else {
    meet<Group>(party);
    if (bytes <= tree_broadcast_bytes || party.size() <= 2) {
      enter_phase<Group>(party);
      spread<Group>(party, dest, source, bytes, root);
    } else {
      deal_and_share<Group>(party, dest, source, bytes, root);
    }
  }
  if (party.rank == root && root_copy == RootCopy::yes)
    copy_here<Group>(party, dest, source, bytes);
}

}  // namespace BELFRY_PLATFORM
}  // namespace detail
}  // namespace belfry
