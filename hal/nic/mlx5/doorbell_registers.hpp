#pragma once

#include <infiniband/mlx5dv.h>

#include <memory>
#include <vector>

#include "hal/nic/rdma/port.hpp"

namespace belfry::hal::mlx5 {

/// The doorbell registers of queues that firmware commands make. Lanes that ring one register must
/// take turns, so kernels' queues have one each for as long as the supply lasts.
class DoorbellRegisters {
 public:
  explicit DoorbellRegisters(const rdma::Port& port) : port_(&port) {}

  struct Register {
    std::shared_ptr<mlx5dv_devx_uar> uar;
    bool shared;
  };

  /// The one that any number of queues may have.
  Register shared();
  /// One for a single queue, or else the shared one.
  Register own();

 private:
  const rdma::Port* port_;
  std::shared_ptr<mlx5dv_devx_uar> shared_;
  std::vector<std::weak_ptr<mlx5dv_devx_uar>> given_;
};

}  // namespace belfry::hal::mlx5
