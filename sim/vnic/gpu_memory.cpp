// The driver's one lock keeps the calls here apart.
#include "sim/vnic/gpu_memory.hpp"

#include <cstddef>

#include "hal/gpu/cuda/dma_engine.hpp"

namespace belfry::sim::vnic {
namespace {

namespace cuda = hal::cuda_driver;

GpuCopies copies;

constexpr hal::GpuCalls copying_calls = [] {
  hal::GpuCalls calls{};
  calls.copy = [](int /*device*/, void* to, const void* from, std::size_t bytes) {
    try {
      copies.to_gpu += cuda::gpu_at(to) ? 1 : 0;
      copies.from_gpu += cuda::gpu_at(from) ? 1 : 0;
      cuda::dma_copy(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
    } catch (const cuda::ShutDown&) {
      throw GpuGone{};
    }
  };
  return calls;
}();

}  // namespace

std::optional<hal::Processor> gpu_owning(std::span<const std::byte> memory) {
  if (!cuda::is_loaded() || memory.empty()) return std::nullopt;
  const std::optional<int> gpu = cuda::gpu_at(memory.data());
  if (!gpu || cuda::gpu_at(&memory.back()) != gpu) return std::nullopt;
  cuda::prepare_dma(memory.data());
  return hal::Processor{&copying_calls, *gpu};
}

GpuCopies gpu_copies() { return copies; }

}  // namespace belfry::sim::vnic
