// The barrier, by dissemination: in round r each PE tells the one 2^r ranks ahead that it has
// arrived, and waits to hear from the one 2^r behind.
#pragma once

#include <cstdint>

#include <belfry/detail/state.hpp>
#include <belfry/detail/transfer.hpp>
#include <belfry/detail/wait.hpp>

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

/// Returns once every member has called it. One thread of each PE calls it, one call at a time.
BELFRY_HD inline void rendezvous(const ContextState& context, const TeamState& team) {
  const std::uint64_t number = hal::fetch_add<Scope::device>(team.barriers, 1) + 1;
  // A PE can be one barrier ahead of its partner but not two, so with words for even and for odd
  // barriers no write is ever racing an older one, whichever contexts carry them.
  std::uint64_t* word = team.arrivals + (number % 2) * TeamState::max_rounds;
  const PeRange& members = team.members;
  for (std::int64_t distance = 1; distance < members.count; distance *= 2, ++word) {
    const auto partner = static_cast<int>((team.my_rank + distance) % members.count);
    // Passes on this PE's stores, and those it has heard of, to the partner's wait.
    hal::fence<Scope::system>();
    put_value(context, word, number, members.at(partner));
    wait_for(*context.side, word, Cmp::ge, number);
  }
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
