#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace belfry::sim::vnic {

/// The only way from an address in a command to memory, so a test or fuzzer can confine commands to
/// an arena. Both calls refuse with EFAULT.
class UserMemory {
 public:
  virtual ~UserMemory() = default;
  /// For use during one command.
  virtual std::span<std::byte> reach(std::uint64_t address, std::uint64_t bytes) = 0;
  /// For the device to go on using.
  virtual std::span<std::byte> pin(std::uint64_t address, std::uint64_t bytes, bool writable) = 0;
};

/// All that this process has mapped.
class ProcessMemory final : public UserMemory {
 public:
  std::span<std::byte> reach(std::uint64_t address, std::uint64_t bytes) override;
  std::span<std::byte> pin(std::uint64_t address, std::uint64_t bytes, bool writable) override;
};

}  // namespace belfry::sim::vnic
