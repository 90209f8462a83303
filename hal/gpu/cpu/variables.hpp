// The program's device variables, and each device's copies of them. As on a GPU, the PEs of one
// process share the copies of a device that they all use.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

namespace belfry::hal::executor {

struct VariableCopy {
  std::span<std::byte> bytes;
  /// None if all devices share it, or none has used it yet.
  std::optional<int> device;
  bool writable = true;
  bool managed = false;
};

/// From now on the calling thread runs the kernels of `device`.
void serve_device(int device);

/// Learns the sizes of the variables of every file that is loaded, and gives the number of files.
std::size_t find_variables();
/// Binds the variables of the first `files` files to the copies of the calling thread's device.
void bind_variables(std::size_t files);

/// Nothing if `symbol` is not the address at which the host sees a device variable.
std::optional<VariableCopy> variable_on(int device, const void* symbol);
std::optional<VariableCopy> variable_containing(const void* address);

}  // namespace belfry::hal::executor
