// A software NIC's reads and writes of an NVIDIA GPU's memory. As with a card's DMA, nothing that
// the program does can hold them up, and they need no room on the GPU.
//
// Many of the program's calls hold its context's lock until running kernels end, and those kernels
// may be waiting for the NIC. So the engine has a context of its own. Contexts take turns of
// milliseconds on the GPU's cores but not on its copy engines, so the engine avoids the cores:
//
//                       memory from cuMemCreate   memory that a context owns, as from cudaMalloc
//   read                a copy                    a copy in the owner's context; a kernel if that
//                                                 is held up
//   write a word        the write of a value      the same
//   write more words    a copy of two rows        the same if they are few; otherwise a kernel
//   write 1 or 2 bytes  a copy, on the cores      a kernel
//
// The driver makes any copy of owned memory under the owner's lock. A read that is held up can be
// abandoned, but a write would land later, over newer data.
#pragma once

#include <cstddef>
#include <span>

#include "hal/gpu/cuda/driver.hpp"

namespace belfry::hal {

struct GpuWrite {
  std::byte* to;
  std::span<const std::byte> bytes;  ///< The host's.
};

namespace cuda_driver {

/// Readies the engine for the allocation that has this byte. That may take seconds.
void prepare_dma(const void* memory);

/// One end or both are GPU memory. No aligned word is torn.
void dma_copy(std::byte* to, const std::byte* from, std::size_t bytes);

/// The writes are to one GPU, and land in their order.
void dma_write(std::span<const GpuWrite> writes);

/// The engine's context on a GPU.
Handle dma_context(int device);

}  // namespace cuda_driver
}  // namespace belfry::hal
