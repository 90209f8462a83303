#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <belfry/hal/mlx5.hpp>
#include <belfry/settings.hpp>

#include "hal/memory.hpp"
#include "hal/nic.hpp"
#include "src/launch/bootstrap.hpp"
#include "src/memory/region_tables.hpp"
#include "src/topology.hpp"

namespace belfry {

/// The memory behind the symmetric heap. All its addresses are set aside at once, but pinning is
/// slow, so it is committed and registered in chunks as it is needed. The last may be short.
class HeapBacking {
 public:
  HeapBacking(std::size_t capacity, HeapMemory where, const Topology& topology, hal::Nic& nic);

  /// Collective. Finds the heaps of the PEs on this node.
  void meet(Bootstrap& bootstrap);
  /// Collective. Makes sure that the first `bytes` can be reached.
  void commit(std::size_t bytes, Bootstrap& bootstrap);

  /// Whether each commit is pinned by itself, so that no allocation should cross into the next.
  [[nodiscard]] bool is_pinned() const { return topology_.gpu.is_real_gpu() && !in_gpu_; }
  /// Pins all that is committed as one. It waits for every running kernel.
  void pin_as_one();

  [[nodiscard]] std::byte* base() const { return base_; }
  [[nodiscard]] std::size_t committed() const {
    return std::min(chunks_.size() << chunk_shift_, capacity_);
  }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  /// What every PE's base() is aligned to.
  [[nodiscard]] std::size_t alignment() const { return alignment_; }
  /// Whose memory it is.
  [[nodiscard]] hal::Processor owner() const { return in_gpu_ ? topology_.gpu : hal::Processor{}; }
  [[nodiscard]] RegionPlan plan(bool for_kernels) const;

 private:
  void pin(std::size_t start, std::size_t end);

  Topology topology_;
  hal::Nic* nic_;
  bool in_gpu_;
  std::uint32_t chunk_shift_;
  std::size_t capacity_;
  std::size_t alignment_;
  bool processor_atomics_ = false;

  // An emulated GPU's memory is a mapping too, but the host's side is not let into it.
  hal::Mapping mapping_;
  hal::DeviceBytes gpu_memory_;
  std::byte* base_;
  std::vector<hal::Mapping> neighbours_;
  std::vector<std::unique_ptr<void, void (*)(void*) noexcept>> gpu_neighbours_;
  std::vector<std::byte*> copies_;
  std::vector<std::byte*> no_copies_;

  std::vector<std::unique_ptr<hal::Registration>> chunks_;
  std::vector<hal::mlx5::Be32> local_keys_;
  std::vector<hal::mlx5::Be32> remote_keys_;
};

}  // namespace belfry
