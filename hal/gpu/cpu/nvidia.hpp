// Where NVIDIA's GPUs allow less than AMD's. The limits are an H100's.
#pragma once

#include <cstddef>

#include <belfry/hal/gpu/executor.hpp>

#include "hal/gpu/cpu/include/hip/detail/launch.h"

namespace belfry::hal::executor {

constexpr int nvidia_wave_size = 32;
constexpr int nvidia_deepest_block = 64;
/// The shared memory, static and dynamic together, that a kernel has without asking.
constexpr std::size_t nvidia_shared_bytes = std::size_t{48} << 10;

/// Whether act_as_nvidia() has been called.
bool acts_as_nvidia();

/// Why this process cannot have the wave size that `options` ask for. Null if it can.
const char* wave_refusal(const Options& options);
int lanes_in_wave(const Options& options);

/// Why an NVIDIA GPU would refuse the launch. Always hipSuccess under AMD's rules.
hipError_t nvidia_refusal(const Launch& launch);

/// The most dynamic shared memory that a launch of `kernel` may have. A null `kernel` may be any.
std::size_t shared_bytes_allowed(const void* kernel);
/// The most that a launch leaves for each block's `__shared__` variables, under NVIDIA's rules.
std::size_t static_shared_bytes_allowed(const Launch& launch);
/// False if no kernel can have that much.
bool allow_shared_bytes(const void* kernel, int bytes);

// These three are in api_memory.cpp.

/// See GpuCalls.
void count_as_gpu_memory(const void* owner, const void* base, std::size_t bytes);
/// Makes what cuMemMap has mapped known as device memory.
void add_mapped_memory(void* base, std::size_t size, int device);
void remove_mapped_memory(void* base);

}  // namespace belfry::hal::executor
