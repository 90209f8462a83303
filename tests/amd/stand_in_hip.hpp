// A HIP runtime with no GPU behind it, as awkward as AMD's may be. Belfry's calls to it are those
// of a real AMD build; the CPU executor runs the kernels.
//
//   Pinned memory has another address on the GPU, behind which the host has nothing.
//   A NIC's doorbell may be refused, and no memory is exported as a dma-buf.
//   The streams of a priority share four hardware queues, which run only while they are asked.
#pragma once

#include <cstdint>

#include <belfry/hal/gpu/gpu_calls.hpp>

namespace belfry::test::stand_in_hip {

struct Driver {
  bool svm = false;  ///< Pinned memory keeps its address.
  bool maps_doorbells = true;
};

void load(const Driver& driver);
/// What gpu_runtime.hpp makes of this runtime.
const hal::GpuCalls& amd_calls();

enum class Memory : std::uint8_t { unreachable, pinned, coarse_grained, fine_grained, uncached };

/// What a kernel would find at an address.
Memory memory_at(const void* address);
/// Loads a word through the GPU's page tables instead of the host's.
std::uint64_t load_as_gpu(const std::uint64_t* word);

constexpr int greatest_priority = -1;
constexpr int least_priority = 1;

/// Puts a kernel on each hardware queue of a priority, to spin until a word of GPU memory reaches
/// `value`. A wait for anything behind such a kernel fails instead of hanging.
void spin_on_every_queue(int priority, const std::uint64_t* word, std::uint64_t value);

}  // namespace belfry::test::stand_in_hip
