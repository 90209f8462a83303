// An NVIDIA GPU's memory for heaps and rings. It comes from cuMemCreate, so no context owns it, and
// a software NIC's copies of it never wait for the program's calls.
#pragma once

#include <cstddef>

#include <belfry/hal/gpu/gpu_calls.hpp>

namespace belfry::hal::cuda_driver {

// These two need the program's context on `device` to be current.
void* allocate_shared(int device, std::size_t bytes);
void* open_shared(int device, const GpuMemoryName& name);

/// The name holds until the memory is released.
GpuMemoryName name_shared(int device, void* memory);
/// Undoes allocate_shared() or open_shared(). Waits for every running kernel.
void release_shared(void* memory) noexcept;

}  // namespace belfry::hal::cuda_driver
