// The barrier, by dissemination: in round r each PE tells the one 2^r ranks ahead that it has
// arrived, and waits to hear from the one 2^r behind. It is one phase of TeamMemory.
#pragma once

#include <cstdint>

#include <belfry/detail/state.hpp>
#include <belfry/detail/transfer.hpp>
#include <belfry/detail/wait.hpp>

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

/// Returns once every member has called it. One thread of each PE calls it, one call at a time.
BELFRY_OUTLINED void rendezvous(const ContextState& context, const TeamState& team) {
  const std::uint64_t number = hal::fetch_add<Scope::device>(team.phases, 1) + 1;
  std::uint64_t* word = team.memory->flags[number % 2];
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
