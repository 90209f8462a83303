// The memory of the stand-in GPU. It is built as libcuda.so.1, where the virtual device finds it.
#pragma once

#include <cstddef>

#include <belfry/hal/gpu/gpu_calls.hpp>

namespace belfry::test::stand_in {

/// Unless `host_reaches` it is listed as unreadable, as a GPU's memory is, so that only this driver
/// vouches for it. The processor can still read it, which the executor's kernels need.
void* allocate(std::size_t bytes, bool host_reaches);
void release(void* memory);
bool owns(const void* pointer);
/// A file that passes for a dma-buf and can be mapped.
hal::DmaBuffer export_memory(const void* memory);

}  // namespace belfry::test::stand_in
