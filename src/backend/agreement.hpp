// What the PEs of a job must settle together before any opens its NIC: which kind it is, and which
// of them reach each other by loads and stores.
#pragma once

#include <optional>
#include <span>
#include <string>

#include <belfry/settings.hpp>

#include "src/backend/nic_choice.hpp"
#include "src/bootstrap/unique_id.hpp"
#include "src/runtime/topology.hpp"

namespace belfry {

/// What a PE tells the others.
struct Standing {
  launch::Host host;
  NicKind asked;
  /// What it would take by itself. NicKind::automatic: nothing, since its choice failed.
  NicKind best;
  bool checks_red_zones = false;
};

struct Terms {
  /// The best that every PE has.
  NicKind nic = NicKind::automatic;
  /// The first PE that has no better one, or that lacks what it was asked for.
  int weakest = 0;
  /// Why the job cannot run, unless that is only the weakest PE's failed choice.
  std::string refusal{};
  int pes_per_node = 1;
  /// A line for the user, if PEs that share a host will not use that.
  std::string note{};
};

/// The same on every PE. `pes_per_node` is the setting.
Terms settle(std::span<const Standing> all, int pes_per_node, bool has_real_gpu);

struct Agreement {
  NicChoice choice;
  Topology topology;
};

/// Collective. One PE says what `auto` chose. If the job cannot run, one PE throws Error and the
/// others wait for it to end the job.
Agreement agree(Bootstrap& bootstrap, const Settings& settings, const hal::Processor& gpu);

/// Collective, and before agree(). If the program has yet to choose its GPUs, gives the teams by
/// which it will. Touches no GPU.
std::optional<MachineTeams> await_gpu_choice(Bootstrap& bootstrap, const Settings& settings,
                                             const hal::GpuCalls* gpu);

}  // namespace belfry
