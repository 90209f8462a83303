#include "src/backend/gpu_placement.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <belfry/hal/base/error.hpp>

#include "hal/nic/mlx5/nic.hpp"
#include "src/bootstrap/gather.hpp"

namespace belfry {
namespace {

/// What a PE tells the others.
struct Abilities {
  bool misses_gpu_rings;  ///< It would have taken them.
  bool card_reaches_gpu;
  bool host_reaches_gpu;
};

}  // namespace

std::vector<std::string> place_in_gpu(Bootstrap& bootstrap, const hal::rdma::Path& path,
                                      Settings& settings, Topology& topology) {
  const hal::Processor& gpu = topology.gpu;
  const bool real = gpu.is_real_gpu();
  const hal::mlx5::GpuObstacles obstacles =
      gpu.calls != nullptr ? hal::mlx5::find_gpu_obstacles(path, gpu) : hal::mlx5::GpuObstacles{};
  const bool ring_is_free = settings.ring_memory == RingMemory::automatic;
  if (settings.ring_memory == RingMemory::gpu && !obstacles.to_rings.empty()) {
    throw Error(fmt::format(
        "rings in GPU memory were asked for, but {}; --ring-memory host needs none of that",
        obstacles.to_rings));
  }
  if (ring_is_free) {
    settings.ring_memory = obstacles.to_rings.empty() ? RingMemory::gpu : RingMemory::host;
  }

  const std::vector<Abilities> all =
      gather(bootstrap, Abilities{real && ring_is_free && !obstacles.to_rings.empty(),
                                  real && obstacles.to_regions.empty(),
                                  real && gpu.calls->host_reaches_shared(gpu.device)});
  const int rank = topology.placement.rank;
  std::vector<std::string> lines;
  if (std::ranges::find_if(all, &Abilities::misses_gpu_rings) - all.begin() == rank) {
    lines.push_back(
        fmt::format("PE {}: kernels' rings are in host memory, which makes posting slower, "
                    "because {}; --ring-memory host silences this",
                    rank, obstacles.to_rings));
  }

  if (settings.heap_memory != HeapMemory::automatic) return lines;
  const bool possible = std::ranges::all_of(all, &Abilities::card_reaches_gpu);
  topology.host_reaches_gpu_heap =
      possible && std::ranges::all_of(all, &Abilities::host_reaches_gpu);
  settings.heap_memory = topology.host_reaches_gpu_heap ? HeapMemory::gpu : HeapMemory::host;
  if (possible && !topology.host_reaches_gpu_heap && rank == 0) {
    lines.emplace_back(
        "the heap is in host memory, so that the host can load and store it. If only "
        "kernels do, --heap-memory gpu gives them the GPU's bandwidth instead of the bus's, "
        "and spares puts a system fence; --heap-memory host silences this");
  }
  return lines;
}

}  // namespace belfry
