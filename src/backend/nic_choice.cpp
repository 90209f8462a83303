#include "src/backend/nic_choice.hpp"

#include <fmt/core.h>

#include <belfry/hal/base/error.hpp>

#include "hal/nic/mlx5/nic.hpp"
#include "src/backend/port_filter.hpp"

namespace belfry {

NicChoice choose_nic(const Settings& settings, const hal::Processor& gpu, int local_rank) {
  if (settings.nic == NicKind::sim) return {NicKind::sim, ""};
  const bool automatic = settings.nic == NicKind::automatic;
  const hal::rdma::PortFilter filter = port_filter_of(settings, gpu, local_rank);
  std::string why_not_mlx5;
  if (settings.nic != NicKind::verbs) {
    try {
      const hal::rdma::Path path =
          hal::mlx5::choose_path(filter, settings.transport == Transport::dc);
      return {NicKind::mlx5, automatic ? "using mlx5 on " + describe(path) : "", path};
    } catch (const Error& error) {
      if (!automatic)
        throw Error(fmt::format("the mlx5 NIC was asked for, but {}; --nic sim needs no device",
                                error.what()));
      why_not_mlx5 = error.what();
    }
  }
  try {
    const hal::rdma::Path path = choose_path(hal::rdma::list_devices(), filter);
    return {
        NicKind::verbs,
        automatic
            ? fmt::format(
                  "using verbs on {}, through a host thread, because the mlx5 NIC cannot run: {}",
                  describe(path), why_not_mlx5)
            : "",
        path};
  } catch (const Error& error) {
    if (automatic && settings.device.empty()) {
      return {NicKind::sim, fmt::format("using the simulated NIC, because {}", error.what())};
    }
    throw Error(fmt::format("{} was asked for, but {}; --nic sim needs no device",
                            automatic ? settings.device : "the verbs NIC", error.what()));
  }
}

}  // namespace belfry
