#include <infiniband/mlx5dv.h>

#include <algorithm>
#include <span>

#include <belfry/hal/base/error.hpp>

#include "hal/nic/mlx5/capabilities.hpp"
#include "hal/nic/mlx5/gpu_memory.hpp"
#include "hal/nic/mlx5/nic.hpp"

namespace belfry::hal::mlx5 {

rdma::Path choose_path(const rdma::PortFilter& filter, bool dc) {
  rdma::Inventory inventory = rdma::list_devices();
  int count = 0;
  const rdma::Owned<ibv_device*> list(ibv_get_device_list(&count));
  for (rdma::DeviceInfo& info : inventory.devices) {
    const bool driven = std::ranges::any_of(std::span(list.get(), count), [&](ibv_device* device) {
      return info.name == ibv_get_device_name(device) && mlx5dv_is_supported(device);
    });
    if (!driven && info.problem.empty()) info.problem = "it is no mlx5 device; use --nic verbs";
  }
  rdma::Path path = rdma::choose_path(inventory, filter);
  query_capabilities(rdma::Port(path), dc);
  return path;
}

GpuObstacles find_gpu_obstacles(const rdma::Path& path, const Processor& gpu) {
  const rdma::Port port(path);
  const NicPages sample(gpu, /*in_gpu=*/true, page_bytes());
  const auto obstacle_to = [](const auto& attempt) -> std::string {
    try {
      attempt();
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  };
  return {.to_rings = query_capabilities(port, /*dc=*/false).devx
                          ? obstacle_to([&] { register_umem(port, gpu, sample.bytes()); })
                          : path.device + " has no DEVX; update its firmware and driver",
          .to_regions = obstacle_to([&] {
            register_region(port, {.bytes = sample.bytes(), .access = Access::all(), .owner = gpu});
          })};
}

}  // namespace belfry::hal::mlx5
