#pragma once

#include <string_view>

#include <belfry/hal/gpu_calls.hpp>

namespace belfry::test {

/// The calls of a GPU that the library takes for a real one, whose kernels the CPU executor runs.
/// It maps each doorbell page at most once, at an address of its own, and exports no dma-buf.
///
///   ordered       it sees a NIC's writes in order
///   unordered     it needs the flush
///   no-doorbell   it refuses to map doorbells
///   no-memory     no NIC can reach its large allocations
const hal::GpuCalls& stand_in_gpu(std::string_view kind);

}  // namespace belfry::test
