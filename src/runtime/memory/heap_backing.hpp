#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <belfry/hal/nic/queue_pair.hpp>
#include <belfry/settings.hpp>

#include "hal/gpu/device_memory.hpp"
#include "hal/nic/nic.hpp"
#include "src/bootstrap/bootstrap.hpp"
#include "src/runtime/memory/region_tables.hpp"
#include "src/runtime/topology.hpp"

namespace belfry {

/// The memory behind the symmetric heap. All its addresses are set aside at once, but pinning is
/// slow, so it is committed and registered in chunks as it is needed. The last may be short.
class HeapBacking {
 public:
  HeapBacking(std::size_t capacity, const Settings& settings, const Topology& topology,
              hal::Nic& nic);

  /// Collective. Finds the heaps of the PEs on this node.
  void map_peers(Bootstrap& bootstrap);
  /// Collective. Makes sure that the first `bytes` can be reached.
  void commit(std::size_t bytes, Bootstrap& bootstrap);

  /// Whether each commit is pinned by itself, so that no allocation should cross into the next.
  [[nodiscard]] bool pins_commits() const { return is_pinned() && !probe_.has_moved(); }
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
  /// Where this process has mapped this PE's heap and, unless they share the process, its
  /// neighbours'.
  [[nodiscard]] std::vector<std::byte*> mappings() const;
  [[nodiscard]] RegionPlan plan(bool for_kernels) const;

 private:
  using Keys = std::vector<hal::Mkey>;
  using Chunks = std::vector<std::unique_ptr<hal::Registration>>;

  [[nodiscard]] bool is_pinned() const { return topology_.gpu.is_real_gpu() && !in_gpu_; }
  /// Collective. Opens for the NIC the heaps of the other nodes' PEs that share this PE's GPU.
  void show_heaps_to_nic(Bootstrap& bootstrap);
  void pin(std::size_t start, std::size_t end);
  /// Collective. Adds the chunks from `start` to `end` to `chunks`, and all PEs' keys to `keys`.
  void register_chunks(std::size_t start, std::size_t end, bool relaxed, Chunks& chunks, Keys& keys,
                       Bootstrap& bootstrap);

  Topology topology_;
  hal::Nic* nic_;
  bool in_gpu_;
  bool relaxes_payloads_;
  std::uint32_t chunk_shift_;
  std::size_t capacity_;
  std::size_t alignment_;
  bool processor_atomics_ = false;

  /// One pinned page. If it has moved, each commit would land somewhere else, so the whole heap is
  /// pinned at once.
  hal::Mapping probe_;
  // An emulated GPU's memory is a mapping too, but the host's side is not let into it.
  hal::Mapping mapping_;
  hal::DeviceBytes gpu_memory_;
  std::byte* base_;
  std::vector<hal::Mapping> neighbours_;
  std::vector<std::unique_ptr<void, void (*)(void*) noexcept>> gpu_neighbours_;
  std::vector<std::byte*> copies_;
  std::vector<std::byte*> host_copies_;  ///< Those of a GPU heap that the host can use.

  Chunks chunks_;
  Chunks relaxed_chunks_;  ///< The same memory again, if payloads have keys of their own.
  Keys lkeys_;
  Keys rkeys_;
  Keys payload_keys_;
};

}  // namespace belfry
