#pragma once

#include <cstddef>

#include <belfry/hal/gpu/block_source.hpp>
#include <belfry/hal/gpu/hip_device.hpp>

namespace belfry::hal {
inline namespace BELFRY_PLATFORM {

/// Blocks from hipMalloc and hipHostMalloc. The caller's current GPU stays as it is.
class HipBlocks final : public BlockSource {
 public:
  /// Never destroyed: exit handlers may still free memory.
  static BlockSource& instance() {
    static auto* const source = new HipBlocks;
    return *source;
  }

  int current_device() override { return gpu_runtime::current_device(); }

  void* acquire(MemoryKind kind, int device, std::size_t bytes) override {
    const gpu_runtime::OnDevice on(device);
    void* block = nullptr;
    const hipError_t status =
        kind == MemoryKind::device
            ? hipMalloc(&block, bytes)
            : hipHostMalloc(&block, bytes, hipHostMallocPortable | hipHostMallocMapped);
    if (status == hipErrorOutOfMemory) {
      static_cast<void>(hipGetLastError());  // Or the program's next launch would be blamed.
      return nullptr;
    }
    gpu_runtime::check(status, "allocate memory");
    return block;
  }

  /// The runtime knows each block's GPU.
  void release(MemoryKind kind, int /*device*/, void* block) noexcept override {
    static_cast<void>(kind == MemoryKind::device ? hipFree(block) : hipHostFree(block));
  }
};

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
