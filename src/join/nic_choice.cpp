#include "src/join/nic_choice.hpp"

#include <fmt/core.h>

#include <belfry/hal/error.hpp>

#include "src/join/wishes.hpp"

namespace belfry {

// The simulator needs all PEs on one host, which holds for every job that the bootstrap admits.
NicChoice choose_nic(const Settings& settings) {
  if (settings.nic == NicKind::sim) return {NicKind::sim, ""};
  if (settings.nic == NicKind::mlx5) {
    throw Error("the mlx5 NIC was asked for, but this build has no such backend; use --nic verbs");
  }
  const bool automatic = settings.nic == NicKind::automatic;
  try {
    const hal::rdma::Path path = choose_path(hal::rdma::list_devices(), wishes_of(settings));
    return {NicKind::verbs, automatic ? "using verbs on " + describe(path) : "", path};
  } catch (const Error& error) {
    if (automatic && settings.device.empty()) {
      return {NicKind::sim, fmt::format("using the simulated NIC, because {}", error.what())};
    }
    throw Error(fmt::format("{} was asked for, but {}; --nic sim needs no device",
                            automatic ? settings.device : "the verbs NIC", error.what()));
  }
}

}  // namespace belfry
