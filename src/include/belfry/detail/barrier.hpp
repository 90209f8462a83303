// The barrier, by dissemination: in round r each PE tells the one 2^r ranks ahead that it has
// arrived, and waits to hear from the one 2^r behind. It is one phase of TeamMemory.
#pragma once

#include <cstdint>

#include <belfry/detail/state.hpp>
#include <belfry/detail/transfer.hpp>
#include <belfry/detail/wait.hpp>

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

/// The rounds of one barrier, for the member `rank` of `size`. `raise(round, partner)` sets the
/// partner's flag of that round, and `await(round)` waits for the caller's own.
template <class Raise, class Await>
BELFRY_INLINE void disseminate(int rank, int size, Raise raise, Await await) {
  int round = 0;
  for (std::int64_t distance = 1; distance < size; distance *= 2, ++round) {
    // Passes on this PE's stores, and those it has heard of, to the acquire in the partner's wait.
    hal::fence<Scope::system>();
    raise(round, static_cast<int>((rank + distance) % size));
    await(round);
  }
}

/// Returns once every member has called it. One thread of each PE calls it, one call at a time.
BELFRY_OUTLINED void rendezvous(const ContextState& context, const TeamState& team) {
  const std::uint64_t phase = hal::fetch_add<Scope::device>(team.phases, 1) + 1;
  std::uint64_t* flags = team.memory->flags[phase % 2];
  disseminate(
      team.my_rank, team.members.count,
      [&](int round, int partner)
          BELFRY_LAMBDA { put_value(context, flags + round, phase, team.members.at(partner)); },
      [&](int round) BELFRY_LAMBDA { wait_for(*context.side, flags + round, Cmp::ge, phase); });
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
