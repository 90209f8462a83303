#include "src/join/nic_choice.hpp"

#include <fmt/core.h>

#include <belfry/hal/error.hpp>

#include "src/settings_table.hpp"

namespace belfry {

// The simulator needs all PEs on one host, which holds for every job that the bootstrap admits.
NicChoice choose_nic(const Settings& settings) {
  if (settings.nic == NicKind::sim) return {NicKind::sim, ""};
  if (settings.nic == NicKind::automatic) {
    return {NicKind::sim,
            "using the simulated NIC, because this build has no mlx5 or verbs backend"};
  }
  throw Error(
      fmt::format("the {} NIC was asked for, but this build has only the simulated NIC; use "
                  "--nic sim or BELFRY_NIC=sim",
                  name_of(settings.nic)));
}

}  // namespace belfry
