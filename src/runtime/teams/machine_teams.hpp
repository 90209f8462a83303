#pragma once

#include <span>

#include <belfry/detail/team_state.hpp>

#include "src/bootstrap/bootstrap.hpp"

namespace belfry {

/// The members of one PE's Team::machine() and Team::rail().
struct MachineTeams {
  detail::PeRange machine;
  detail::PeRange rail;

  /// Each machine has `length` consecutive PEs, though the last may have fewer.
  static MachineTeams of_runs(Placement placement, int length);
  /// `leaders` gives each PE the first PE of its machine. A team's PEs must be evenly spaced. Where
  /// they would not be, each of them gets a team that holds only itself.
  static MachineTeams of_leaders(std::span<const int> leaders, int rank);
};

}  // namespace belfry
