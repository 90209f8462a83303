// Lets a case fill and check a heap in a real GPU's memory with the host's loads and stores.
//
// The first touch of a block faults, and copies it from the GPU. At every call of the library, and
// around every kernel, the bytes that have changed go back and the copies are dropped. So the host
// sees what it could have seen with hipMemcpy, while kernels and the NIC use the GPU's memory
// itself. It would also hide a load by the library's host code, so gpu_heap_test.hip looks for
// those in a Cluster, where there is no window.
#pragma once

#include <cstddef>
#include <span>

namespace belfry::test {

/// Serves the calling thread, and those that it starts, until close_heap_window().
void open_heap_window(std::span<std::byte> heap);
/// These two do nothing if there is no window.
void settle_heap_window();
void close_heap_window();

}  // namespace belfry::test
