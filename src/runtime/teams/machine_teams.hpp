#pragma once

#include <span>

#include <belfry/detail/team_state.hpp>

#include "src/bootstrap/bootstrap.hpp"

namespace belfry {

/// One PE's Team::machine() and Team::rail().
struct MachineTeams {
  detail::Membership machine;
  detail::Membership rail;

  /// Each machine has `length` consecutive PEs, though the last may have fewer.
  static MachineTeams of_runs(Placement placement, int length);
  /// `leaders` gives each PE the first PE of its machine.
  static MachineTeams of_leaders(std::span<const int> leaders, int rank);
};

}  // namespace belfry
