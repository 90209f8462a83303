#include <infiniband/mlx5dv.h>

#include <algorithm>
#include <span>

#include <belfry/hal/error.hpp>

#include "hal/mlx5/capabilities.hpp"
#include "hal/mlx5/nic.hpp"

namespace belfry::hal::mlx5 {

rdma::Path choose_path(const rdma::Wishes& wishes, bool dc) {
  rdma::Inventory inventory = rdma::list_devices();
  int count = 0;
  const rdma::Owned<ibv_device*> list(ibv_get_device_list(&count));
  for (rdma::DeviceInfo& info : inventory.devices) {
    const bool driven = std::ranges::any_of(std::span(list.get(), count), [&](ibv_device* device) {
      return info.name == ibv_get_device_name(device) && mlx5dv_is_supported(device);
    });
    if (!driven && info.problem.empty()) info.problem = "it is no mlx5 device; use --nic verbs";
  }
  rdma::Path path = rdma::choose_path(inventory, wishes);
  query_capabilities(rdma::Port(path), dc);
  return path;
}

}  // namespace belfry::hal::mlx5
