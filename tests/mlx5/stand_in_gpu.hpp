#pragma once

#include <string_view>

#include <belfry/hal/gpu/gpu_calls.hpp>

namespace belfry::test {

/// The calls of a GPU that the library takes for a real one, whose kernels the CPU executor runs.
/// It maps each doorbell page at most once, at an address of its own. The virtual device reaches
/// its memory by the copies of stand_in_driver.hpp.
///
///   ordered         it sees a NIC's writes in order
///   unordered       it needs the flush
///   dma-buf         it exports its memory
///   large-bar       the host's loads and stores reach its memory
///   no-doorbell     it refuses to map doorbells
///   dead-doorbell   it maps them, but its stores go nowhere
///   wrong-dma-buf   it exports other pages than it is asked for
const hal::GpuCalls& stand_in_gpu(std::string_view kind);

}  // namespace belfry::test
