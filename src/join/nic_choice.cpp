#include "src/join/nic_choice.hpp"

#include <fmt/core.h>

#include <belfry/hal/error.hpp>

#include "hal/mlx5/nic.hpp"
#include "src/join/wishes.hpp"

namespace belfry {

NicChoice choose_nic(const Settings& settings, const hal::Processor& gpu) {
  if (settings.nic == NicKind::sim) return {NicKind::sim, ""};
  const bool automatic = settings.nic == NicKind::automatic;
  if (settings.nic != NicKind::verbs) {
    try {
      const hal::rdma::Path path =
          hal::mlx5::choose_path(wishes_of(settings, gpu), settings.transport == Transport::dc);
      return {NicKind::mlx5, automatic ? "using mlx5 on " + describe(path) : "", path};
    } catch (const Error& error) {
      if (!automatic)
        throw Error(fmt::format("the mlx5 NIC was asked for, but {}; --nic sim needs no device",
                                error.what()));
    }
  }
  try {
    const hal::rdma::Path path = choose_path(hal::rdma::list_devices(), wishes_of(settings, gpu));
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
