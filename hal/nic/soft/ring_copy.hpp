#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "hal/nic/soft/dma.hpp"

namespace belfry::hal {

struct RingShape {
  std::size_t entry_bytes;
  std::uint32_t depth;  ///< A power of two.
};

/// Copies `count` entries, from number `first` on, between a ring of `gpu` and its copy on the
/// host. It takes one copy by the GPU, or two if they run over the ring's end.
inline void copy_ring_entries(const Processor& gpu, void* to, const void* from, RingShape shape,
                              std::uint64_t first, std::uint64_t count) {
  const std::size_t start = (first & (shape.depth - 1)) * shape.entry_bytes;
  const std::size_t all = count * shape.entry_bytes;
  const std::size_t before_end = std::min(all, shape.depth * shape.entry_bytes - start);
  if (all == 0) return;
  dma_copy(gpu, static_cast<std::byte*>(to) + start, static_cast<const std::byte*>(from) + start,
           before_end);
  dma_copy(gpu, to, from, all - before_end);
}

}  // namespace belfry::hal
