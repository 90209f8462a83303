#include "hal/nic/mlx5/doorbell_registers.hpp"

#include <cstdint>
#include <initializer_list>

namespace belfry::hal::mlx5 {
namespace {

/// Each two take a page of the card's, which all the host's processes share, and the GPU maps each
/// page by a slow call.
constexpr std::size_t most_own_registers = 128;

/// MLX5DV_UAR_ALLOC_TYPE_NC_DEDICATED, which an older libmlx5 neither defines nor accepts.
constexpr std::uint32_t uncached_and_dedicated = 1U << 31;

/// Which kinds a machine has depends on whether it can combine writes. Null if it has none.
std::shared_ptr<mlx5dv_devx_uar> allocate(ibv_context* context,
                                          std::initializer_list<std::uint32_t> kinds) {
  for (const std::uint32_t kind : kinds) {
    if (auto* uar = mlx5dv_devx_alloc_uar(context, kind)) return {uar, mlx5dv_devx_free_uar};
  }
  return nullptr;
}

}  // namespace

DoorbellRegisters::Register DoorbellRegisters::shared() {
  // A context has only one register of the first kind.
  if (!shared_) {
    shared_ = allocate(port_->context(), {MLX5DV_UAR_ALLOC_TYPE_NC, MLX5DV_UAR_ALLOC_TYPE_BF});
  }
  if (!shared_) rdma::fail("allocate a doorbell page", errno);
  return {shared_, true};
}

DoorbellRegisters::Register DoorbellRegisters::own() {
  // Taken first, so that there is one to fall back on when the card runs out.
  Register fallback = shared();
  std::erase_if(given_, [](const auto& uar) { return uar.expired(); });
  if (given_.size() == most_own_registers) return fallback;
  auto uar = allocate(port_->context(), {uncached_and_dedicated, MLX5DV_UAR_ALLOC_TYPE_BF});
  if (!uar) return fallback;
  given_.push_back(uar);
  return {std::move(uar), false};
}

}  // namespace belfry::hal::mlx5
