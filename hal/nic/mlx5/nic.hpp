// A ConnectX card, whose rings posters write and whose doorbells they ring themselves.
#pragma once

#include <memory>
#include <string>

#include "hal/nic/nic.hpp"
#include "hal/nic/rdma/path.hpp"

namespace belfry::hal::mlx5 {

struct Options {
  int rank = 0;
  bool dc = false;
  /// Where kernels run, if anywhere.
  Processor gpu{};
  /// A host task rings for kernels, even if they could.
  bool relay = false;
};

/// As rdma::choose_path, among the devices that can serve this backend over that transport.
rdma::Path choose_path(const rdma::PortFilter& filter, bool dc);

/// Why the card cannot use the GPU's memory for each purpose, with the remedy. Empty if it can.
struct GpuObstacles {
  std::string to_rings;
  std::string to_regions;
};

/// Finds out by trying.
GpuObstacles find_gpu_obstacles(const rdma::Path& path, const Processor& gpu);

/// It and its calls throw Error with cause and remedy.
std::unique_ptr<Nic> open_nic(const rdma::Path& path, const Options& options, ErrorSink sink);

}  // namespace belfry::hal::mlx5
