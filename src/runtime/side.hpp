#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <belfry/detail/state.hpp>
#include <belfry/settings.hpp>
#include <belfry/stats.hpp>

#include "hal/base/library_state.hpp"
#include "hal/gpu/device_memory.hpp"
#include "hal/nic/nic.hpp"
#include "src/runtime/memory/program_variables.hpp"
#include "src/runtime/memory/region_tables.hpp"
#include "src/runtime/memory/scratch.hpp"
#include "src/runtime/queues/context_queues.hpp"
#include "src/runtime/topology.hpp"

namespace belfry {

/// Owns what the operations of one side of a PE use: its host threads', or its kernels'.
class Side {
 public:
  static constexpr std::size_t max_user_buffers = 256;
  /// The entries of SideState::others: the program's variables and constants, then its buffers.
  static constexpr std::size_t max_other_regions = ProgramVariables::max_parts + max_user_buffers;

  struct Parts {
    hal::Processor processor;
    const Settings* settings;
    const Topology* topology;
    hal::Nic* nic;
    Bootstrap* bootstrap;
    hal::ErrorWords* error_words;
    hal::ErrorHandler* error_handler;
    /// In the side's own memory.
    std::span<const detail::TeamState> teams;
    /// For the host's side: that of the kernels, if there is one.
    const Side* kernels;
  };

  /// Collective. The NIC must have met its peers.
  Side(const Parts& parts, const RegionPlan& heap);

  /// Learns of the heap's new chunks.
  void follow_heap(const RegionPlan& heap);
  /// Fills in a vacant entry of SideState::others.
  void add_region(std::size_t index, const RegionPlan& plan);
  void remove_region(std::size_t index);
  /// For the kernels' side: the NIC may write to GPU memory from now on.
  void expect_writes_to_gpu(hal::Nic& nic);

  [[nodiscard]] bool overlaps_heap(std::span<const std::byte> bytes) const;
  /// In the side's own memory.
  [[nodiscard]] const detail::ContextState* default_context() const { return contexts_.data(); }

  /// Lets a host thread await all that this side has posted so far, on any context.
  void await_posted() const;
  [[nodiscard]] Stats stats() const;

 private:
  void make_contexts(const Parts& parts);

  hal::Processor processor_;
  detail::SideState state_copy_{};
  hal::DeviceArray<detail::SideState> state_;

  Scratch scratch_;
  hal::NicPages flush_memory_;
  std::unique_ptr<hal::Registration> flush_word_;
  RegionTables heap_;
  std::vector<RegionTables> other_tables_;
  hal::DeviceArray<detail::Region> others_;
  hal::DeviceArray<hal::AddressVector> vectors_;

  /// The words that only this side's atomics touch.
  struct Words {
    std::uint64_t any_calls;
    std::uint32_t error_claim;
  };
  hal::DeviceArray<Words> words_;

  ContextQueues default_queues_;
  std::optional<ContextQueues> pool_queues_;
  std::optional<ContextQueues> owned_queues_;
  hal::DeviceArray<detail::ContextState> contexts_;
  hal::DeviceArray<std::uint32_t> contexts_taken_;
  hal::DeviceArray<std::uint64_t> operations_;  ///< Each context's, then those of destroyed ones.
  hal::DeviceArray<PeerStats> peers_;
  /// Last, so that they end before their memory is freed.
  std::optional<hal::LibraryState> unchecked_state_;
  std::optional<hal::LibraryState> unchecked_contexts_;
};

}  // namespace belfry
