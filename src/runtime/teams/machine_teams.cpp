#include "src/runtime/teams/machine_teams.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace belfry {
namespace {

using detail::Membership;

/// The team of the PEs whose key is that of `rank`.
Membership sharing_key(std::span<const int> keys, int rank) {
  std::vector<int> members;
  for (int pe = 0; std::cmp_less(pe, keys.size()); ++pe) {
    if (keys[pe] == keys[rank]) members.push_back(pe);
  }
  const detail::PeRange range{members[0], members.size() > 1 ? members[1] - members[0] : 1,
                              static_cast<int>(members.size())};
  const bool even = std::ranges::all_of(members, [&](int pe) { return range.rank_of(pe) >= 0; });
  return {even ? range : detail::PeRange{},
          static_cast<int>(std::ranges::find(members, rank) - members.begin()), range.count};
}

}  // namespace

MachineTeams MachineTeams::of_runs(Placement placement, int length) {
  const auto [rank, size] = placement;
  const int local = rank % length;
  return {Membership::in({rank - local, 1, std::min(length, size - (rank - local))}, rank),
          Membership::in({local, length, (size - local - 1) / length + 1}, rank)};
}

MachineTeams MachineTeams::of_leaders(std::span<const int> leaders, int rank) {
  std::vector<int> counts(leaders.size());
  std::vector<int> local_ranks;
  for (const int leader : leaders) local_ranks.push_back(counts.at(leader)++);
  return {sharing_key(leaders, rank), sharing_key(local_ranks, rank)};
}

}  // namespace belfry
