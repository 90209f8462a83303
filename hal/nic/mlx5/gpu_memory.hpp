// Shows a real GPU's memory to the card: as a dma-buf, or else through a peer-memory module.
#pragma once

#include <infiniband/mlx5dv.h>

#include <memory>
#include <span>

#include "hal/nic/rdma/port.hpp"

namespace belfry::hal::mlx5 {

/// Whether a running kernel can see a device's writes to the memory of `owner` out of their order.
bool needs_flush(const Processor& owner);

/// The memory may be anybody's.
rdma::Owned<ibv_mr> register_region(const rdma::Port& port, const Region& region);

using Umem = std::unique_ptr<mlx5dv_devx_umem, int (*)(mlx5dv_devx_umem*)>;

/// For memory that firmware commands name. `pages` are whole ones.
Umem register_umem(const rdma::Port& port, const Processor& owner, std::span<std::byte> pages);

}  // namespace belfry::hal::mlx5
