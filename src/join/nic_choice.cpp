#include "src/join/nic_choice.hpp"

#include <fmt/core.h>

#include <belfry/hal/error.hpp>

#include "hal/mlx5/nic.hpp"
#include "src/join/wishes.hpp"
#include "src/settings_table.hpp"

namespace belfry {

// The simulator needs all PEs on one host, which holds for every job that the bootstrap admits.
NicChoice choose_nic(const Settings& settings, const hal::Processor& gpu) {
  if (settings.nic == NicKind::sim) return {NicKind::sim, ""};
  const bool automatic = settings.nic == NicKind::automatic;
  if (settings.nic != NicKind::verbs) {
    try {
      const hal::rdma::Path path =
          hal::mlx5::choose_path(wishes_of(settings, gpu), settings.transport == Transport::dc);
      return {NicKind::mlx5, automatic ? "using mlx5 on " + describe(path) : "", path};
    } catch (const Error& error) {
      if (!automatic) throw Error(fmt::format("the mlx5 NIC was asked for, but {}", error.what()));
    }
  }
  if (automatic) {
    return {NicKind::sim,
            "using the simulated NIC, because this build has no mlx5 or verbs backend"};
  }
  throw Error(
      fmt::format("the {} NIC was asked for, but this build has only the simulated NIC; use "
                  "--nic sim or BELFRY_NIC=sim",
                  name_of(settings.nic)));
}

}  // namespace belfry
