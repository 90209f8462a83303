// The memory of the stand-in GPU. It is built as libcuda.so.1, where the DMA engine finds it. Which
// calls take a lock or the cores is as seen on an H100 with driver 580.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include <belfry/hal/gpu/gpu_calls.hpp>

namespace belfry::test::stand_in {

/// The context that owns memory: none for cuMemCreate's, and the program's for cudaMalloc's.
enum class Owner : std::uint8_t { none, program };

/// Unless `host_reaches` it is listed as unreadable, as a GPU's memory is, so that only this driver
/// vouches for it. The processor can still read it, which the executor's kernels need.
void* allocate(std::size_t bytes, bool host_reaches, Owner owner = Owner::none);
void release(void* memory);
bool owns(const void* pointer);
/// A file that passes for a dma-buf and can be mapped.
hal::DmaBuffer export_memory(const void* memory);

/// While one is held, calls in the program's context and copies of its memory wait, as they do
/// behind a cudaFree. Its end waits for the calls that it held up.
class ProgramLock {
 public:
  explicit ProgramLock(bool held);
  ~ProgramLock();
  ProgramLock(const ProgramLock&) = delete;
  ProgramLock& operator=(const ProgramLock&) = delete;
};

struct Counts {
  /// Operations that wait for their context's turn on the GPU's cores.
  std::atomic<int> on_cores{0};
  /// Writes to the GPU that are neither one aligned value nor whole words, and so may tear one.
  std::atomic<int> torn_words{0};
};
Counts& counts();

}  // namespace belfry::test::stand_in
