#pragma once

#include <optional>

#include <belfry/hal/gpu/gpu_calls.hpp>

#include "src/bootstrap/bootstrap.hpp"
#include "src/runtime/memory/red_zones.hpp"
#include "src/runtime/teams/machine_teams.hpp"

namespace belfry {

/// Where a PE stands among the others.
struct Topology {
  Placement placement;
  /// Runs of this many PEs reach each other's heaps by loads and stores.
  int pes_per_node = 1;
  /// All the PEs are tasks of this process.
  bool one_process = false;
  /// Where its kernels run. The host, for a program that has none.
  hal::Processor gpu{};
  /// Host threads load from and store to their own PE's heap although it is in that GPU's memory.
  bool host_reaches_gpu_heap = false;
  /// Some PE has AddressSanitizer or a checker, so all leave room between symmetric objects.
  bool has_red_zones = RedZones::are_checked();
  /// Nothing: each node counts as a machine.
  std::optional<MachineTeams> machine_teams{};

  [[nodiscard]] bool shares_node_with(int pe) const {
    return pe / pes_per_node == placement.rank / pes_per_node;
  }
  [[nodiscard]] bool is_one_node() const { return pes_per_node >= placement.size; }
};

}  // namespace belfry
