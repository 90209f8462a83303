#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include <belfry/hal/gpu/gpu_calls.hpp>

namespace belfry::sim::vnic {

/// Memory for the device to go on using.
struct Pinned {
  std::span<std::byte> bytes;
  hal::Processor owner{};           ///< A GPU, if the host cannot follow `bytes`.
  std::shared_ptr<void> mapping{};  ///< Set for a dma-buf, which the device maps for itself.

  [[nodiscard]] bool is_of_gpu() const { return owner.is_real_gpu() || mapping; }
};

/// A file's device and inode.
using FileIdentity = std::pair<std::uint64_t, std::uint64_t>;

/// The only way from an address or a descriptor in a command to memory, so a test or fuzzer can
/// confine commands to an arena. The first two calls refuse with EFAULT.
class UserMemory {
 public:
  virtual ~UserMemory() = default;
  /// For use during one command.
  virtual std::span<std::byte> reach(std::uint64_t address, std::uint64_t bytes) = 0;
  virtual Pinned pin(std::uint64_t address, std::uint64_t bytes, bool writable) = 0;
  /// Unless it is overridden, no descriptor is a dma-buf.
  virtual Pinned pin_dma_buf(int descriptor, std::uint64_t offset, std::uint64_t bytes);
  /// Unless it is overridden, each descriptor is a file of its own.
  virtual FileIdentity identify(int descriptor) { return {0, descriptor}; }

  /// By all the process's devices, which share its limit.
  std::uint64_t pinned_pages = 0;
};

/// All that this process has mapped, and the memory of its GPUs.
class ProcessMemory final : public UserMemory {
 public:
  std::span<std::byte> reach(std::uint64_t address, std::uint64_t bytes) override;
  Pinned pin(std::uint64_t address, std::uint64_t bytes, bool writable) override;
  Pinned pin_dma_buf(int descriptor, std::uint64_t offset, std::uint64_t bytes) override;
  FileIdentity identify(int descriptor) override;
};

}  // namespace belfry::sim::vnic
