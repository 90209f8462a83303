// The NIC for any RC-capable verbs device. A host task, the proxy, reads the mlx5 rings, posts
// verbs and writes mlx5 CQEs.
#pragma once

#include <memory>

#include "hal/nic/nic.hpp"
#include "hal/nic/rdma/path.hpp"

namespace belfry::hal::verbs {

struct Options {
  rdma::Path path;
  int pe = 0;
  int pes = 1;
  /// GPU memory may have to be staged, which larger messages make faster.
  bool has_real_gpu = false;
};

/// Every PE must have returned from set_peers() before any posts. Throws Error.
std::unique_ptr<Nic> open_nic(const Options& options, ErrorSink report);

}  // namespace belfry::hal::verbs
