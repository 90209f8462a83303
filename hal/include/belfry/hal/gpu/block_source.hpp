#pragma once

#include <cstddef>
#include <cstdint>

namespace belfry {

enum class MemoryKind : std::uint8_t {
  device,  ///< A GPU's own memory.
  pinned,  ///< Host memory that every GPU can reach.
};

/// Where a MemoryPool gets its blocks. Any thread may call it, and several may at once.
class BlockSource {
 public:
  /// Every block starts on a multiple of this.
  static constexpr std::size_t alignment = 256;

  virtual ~BlockSource() = default;

  /// The calling thread's GPU.
  [[nodiscard]] virtual int current_device() = 0;
  /// Gives null if there is no room, and throws Error if anything else is wrong.
  [[nodiscard]] virtual void* acquire(MemoryKind kind, int device, std::size_t bytes) = 0;
  /// May wait for every running kernel.
  virtual void release(MemoryKind kind, int device, void* block) noexcept = 0;
};

}  // namespace belfry
