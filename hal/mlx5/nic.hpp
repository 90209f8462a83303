// A ConnectX card, whose rings posters write and whose doorbells they ring themselves.
#pragma once

#include <memory>

#include "hal/nic.hpp"
#include "hal/rdma/path.hpp"

namespace belfry::hal::mlx5 {

struct Options {
  int rank = 0;
  bool dc = false;
  /// Where kernels run, if anywhere.
  Processor gpu{};
  /// Kernels' rings are in GPU memory, which takes DEVX.
  bool rings_in_gpu = false;
  bool heap_in_gpu = false;
  /// A host task rings for kernels, even if they could.
  bool relay = false;
};

/// As rdma::choose_path, among the devices that can serve this backend over that transport.
rdma::Path choose_path(const rdma::Wishes& wishes, bool dc);

/// It and its calls throw Error with cause and remedy.
std::unique_ptr<Nic> open_nic(const rdma::Path& path, const Options& options, ErrorSink sink);

}  // namespace belfry::hal::mlx5
