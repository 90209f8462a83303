// GPU memory that the host cannot load or store, reached as a peer-memory module would reach it:
// through the GPU's own driver.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include <belfry/hal/gpu/gpu_calls.hpp>

namespace belfry::sim::vnic {

/// What a copy throws once the process is exiting and its GPU's driver has shut down. Peers may
/// still be sending then, and it is no fault of theirs or of this process.
struct GpuGone {};

/// The GPU that has all these bytes. Of its calls only `copy` works. Nothing if no GPU has them, as
/// in a process that has not loaded NVIDIA's driver, which this never does.
std::optional<hal::Processor> gpu_owning(std::span<const std::byte> memory);

/// What the device has copied so far.
struct GpuCopies {
  std::uint64_t to_gpu = 0;
  std::uint64_t from_gpu = 0;
};
GpuCopies gpu_copies();

}  // namespace belfry::sim::vnic
