#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/detail/collectives/collective.hpp>
#include <belfry/detail/collectives/local.hpp>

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
BELFRY_OUTLINED void spread(const Collective& collective, std::byte* array, const std::byte* source,
                            std::size_t bytes, int root) {
  const int place = collective.ahead(-root);
  for (int number = 0; number < collective.rounds(); ++number) {
    const int distance = 1 << number;
    const bool passes_on = place < distance && place + distance < collective.size();
    run_round<Group>(collective, {number,
                                  collective.ahead(distance),
                                  {array, place == 0 ? source : array, passes_on ? bytes : 0}});
  }
}

/// The root deals a slice to each other member, which passes it to the rest.
template <class Group>
BELFRY_OUTLINED void deal_and_share(Collective& collective, std::byte* dest,
                                    const std::byte* source, std::size_t bytes, int root) {
  const int others = collective.size() - 1;
  const std::size_t each = (bytes / others / TeamMemory::alignment + 1) * TeamMemory::alignment;
  const auto slice = [&](int index, const std::byte* from, int receiver) {
    const std::size_t start = hal::smaller(index * each, bytes);
    return Delivery{{dest + start, from + start, hal::smaller(each, bytes - start)},
                    (root + 1 + receiver) % collective.size()};
  };
  const int mine = collective.ahead(-root) - 1;
  if (collective.rank == root) {
    dispatch_each<Direction::put, Group>(collective, others,
                                         [&](int i) { return slice(i, source, i); });
  }
  complete_and_meet<Group>(collective);
  if (collective.rank != root) {
    dispatch_each<Direction::put, Group>(
        collective, others - 1, [&](int i) { return slice(mine, dest, (mine + 1 + i) % others); });
  }
  complete_and_meet<Group>(collective);
}

template <class Group>
BELFRY_OUTLINED void broadcast(Collective& collective, std::byte* dest, const std::byte* source,
                               std::size_t bytes, int root, RootCopy root_copy) {
  require_root(collective, root);
  if (bytes == 0) return;
  require_destination(collective, dest, bytes);
  if (collective.rank == root) require_source(collective, source, bytes);
  if (bytes <= collective.room()) {
    enter_phase<Group>(collective);
    spread<Group>(collective, collective.inbox, source, bytes, root);
    if (collective.rank != root) copy_here<Group>(collective, dest, collective.inbox, bytes);
  } else {
    meet<Group>(collective);
    if (bytes <= tree_broadcast_bytes || collective.size() <= 2) {
      enter_phase<Group>(collective);
      spread<Group>(collective, dest, source, bytes, root);
    } else {
      deal_and_share<Group>(collective, dest, source, bytes, root);
    }
  }
  if (collective.rank == root && root_copy == RootCopy::yes)
    copy_here<Group>(collective, dest, source, bytes);
}

}  // namespace BELFRY_PLATFORM
}  // namespace detail
}  // namespace belfry
