#include "hal/nic/mlx5/gpu_memory.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstring>

#include <belfry/hal/base/error.hpp>

namespace belfry::hal::mlx5 {
namespace {

/// Gives what `by_file(dma-buf)` makes, or else what `by_address()` does. Either gives null and
/// sets errno if it fails.
auto* reach(const rdma::Port& port, const Processor& gpu, std::span<std::byte> bytes,
            const auto& by_file, const auto& by_address) {
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(bytes.data()) % page_bytes();
  DmaBuffer buffer = gpu.calls->export_memory(gpu.device, bytes.data() - lead,
                                              round_up(lead + bytes.size(), page_bytes()));
  std::string first = "the GPU's driver exports none";
  if (buffer.descriptor >= 0) {
    buffer.offset += lead;
    auto* made = by_file(buffer);
    first = std::strerror(errno);
    close(buffer.descriptor);  // The kernel holds the buffer from here on.
    if (made != nullptr) return made;
  }
  auto* made = by_address();
  if (made != nullptr) return made;
  throw Error(fmt::format(
      "{} cannot reach GPU memory as a dma-buf ({}) or as peer memory ({}); use Linux 5.12 or "
      "later with NVIDIA's open kernel modules or ROCm 5.6 or later, or load nvidia-peermem",
      port.path().device, first, std::strerror(errno)));
}

}  // namespace

bool needs_flush(const Processor& owner) {
  return owner.is_real_gpu() && !owner.calls->orders_nic_writes(owner.device);
}

rdma::Owned<ibv_mr> register_region(const rdma::Port& port, const Region& region) {
  const std::span<std::byte> bytes = region.bytes;
  if (!region.owner.is_real_gpu())
    return port.register_memory(bytes, region.address, region.access, region.relaxed);
  const unsigned access = rdma::access_flags(region.access, region.relaxed);
  return rdma::Owned<ibv_mr>(reach(
      port, region.owner, bytes,
      [&](const DmaBuffer& buffer) {
        return ibv_reg_dmabuf_mr(port.domain(), buffer.offset, bytes.size(), region.address,
                                 buffer.descriptor, static_cast<int>(access));
      },
      [&] {
        return ibv_reg_mr_iova2(port.domain(), bytes.data(), bytes.size(), region.address, access);
      }));
}

Umem register_umem(const rdma::Port& port, const Processor& owner, std::span<std::byte> pages) {
  // Left to itself the kernel takes the largest pages that fit, and a ring must start at one.
  mlx5dv_devx_umem_in request{};
  request.size = pages.size();
  request.access = IBV_ACCESS_LOCAL_WRITE;
  request.pgsz_bitmap = page_bytes();
  const auto by_address = [&] {
    request.addr = pages.data();
    request.comp_mask = 0;
    return mlx5dv_devx_umem_reg_ex(port.context(), &request);
  };
  const auto by_file = [&](const DmaBuffer& buffer) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): with a dma-buf, the address is an offset.
    request.addr = reinterpret_cast<void*>(buffer.offset);
    request.comp_mask = MLX5DV_UMEM_MASK_DMABUF;
    request.dmabuf_fd = buffer.descriptor;
    return mlx5dv_devx_umem_reg_ex(port.context(), &request);
  };
  mlx5dv_devx_umem* umem =
      owner.is_real_gpu() ? reach(port, owner, pages, by_file, by_address) : by_address();
  if (umem == nullptr) rdma::fail("register the memory of the rings", errno);
  return {umem, mlx5dv_devx_umem_dereg};
}

}  // namespace belfry::hal::mlx5
