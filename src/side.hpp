#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <belfry/detail/state.hpp>
#include <belfry/settings.hpp>
#include <belfry/stats.hpp>

#include "hal/memory.hpp"
#include "hal/nic.hpp"
#include "src/heap/symmetric_heap.hpp"
#include "src/send_queues.hpp"
#include "src/topology.hpp"

namespace belfry {

/// Owns what the operations of one side of a PE use: its host threads', or its kernels'.
class Side {
 public:
  struct Parts {
    hal::Processor processor;
    const Settings* settings;
    const Topology* topology;
    hal::Nic* nic;
    const SymmetricHeap* heap;
    hal::AlarmWords* alarm_words;
    hal::FaultHandler* fault_handler;
    /// Symmetric memory for the world team's barrier.
    std::uint64_t* arrivals;
    /// For the host's side: that of the kernels, if there is one.
    const Side* kernels;
  };

  /// The NIC must have met its peers.
  explicit Side(const Parts& parts);

  /// Collective. Makes the queues usable.
  void connect(Bootstrap& bootstrap);
  /// Learns of the heap's new chunks.
  void follow_heap();

  /// In the side's own memory.
  [[nodiscard]] const detail::ContextState* default_context() const { return context_.data(); }

  [[nodiscard]] const SendQueues& default_queues() const { return *queues_; }
  [[nodiscard]] Stats stats() const;

 private:
  void make_scratch();
  void make_queues();

  Parts parts_;
  detail::SideState state_copy_{};

  hal::Mapping scratch_;
  std::unique_ptr<hal::Registration> scratch_key_;
  hal::DeviceArray<std::uint32_t> replies_taken_;
  hal::DeviceArray<std::uint32_t> staging_taken_;

  std::size_t known_chunks_ = 0;
  hal::DeviceArray<hal::mlx5::Be32> local_keys_;
  hal::DeviceArray<hal::mlx5::Be32> remote_keys_;
  hal::DeviceArray<std::byte*> copies_;
  hal::DeviceArray<hal::mlx5::AddressVector> vectors_;

  /// The words that only this side's atomics touch.
  struct Words {
    std::uint64_t any_calls;
    std::uint64_t world_barriers;
    std::uint32_t alarm_claim;
  };
  hal::DeviceArray<Words> words_;
  hal::DeviceArray<detail::SideState> state_;
  hal::DeviceArray<detail::TeamState> world_;

  std::unique_ptr<hal::QueueSet> pairs_;
  std::optional<SendQueues> queues_;
  hal::DeviceArray<std::uint64_t> operations_;
  hal::DeviceArray<PeerStats> peers_;
  hal::DeviceArray<detail::ContextState> context_;
};

}  // namespace belfry
