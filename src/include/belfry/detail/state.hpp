// What operations read. The host builds each of these twice, once for its own threads and once in
// the GPU's memory for kernels. The two sides never share a queue or a counter, because a GPU may
// be unable to do atomics on host memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/detail/queue/build.hpp>
#include <belfry/detail/queue/send_queue.hpp>
#include <belfry/detail/slot_pool.hpp>
#include <belfry/hal/alarm.hpp>
#include <belfry/hal/mlx5.hpp>
#include <belfry/hal/observer.hpp>
#include <belfry/stats.hpp>

namespace belfry {
class SendQueues;
}

namespace belfry::detail {

/// Memory of which every PE has a copy. It is registered in equal chunks, each with its own keys.
struct SymmetricRegion {
  std::byte* base;
  std::uint64_t size;     ///< The bytes that are registered so far.
  std::uint64_t address;  ///< What WQEs call `base`, on every PE.
  std::uint32_t chunk_shift;
  /// Atomics on it are the processor's. Otherwise every one goes by NIC, even to the caller's own
  /// PE, because the two kinds are not atomic against each other.
  bool processor_atomics;
  const mlx5::Be32* local_keys;   ///< By chunk.
  const mlx5::Be32* remote_keys;  ///< By chunk, then PE.
  std::byte* const* copies;       ///< By PE: its `base`, or null if only the NIC can reach it.
};

/// PEs in arithmetic progression, by their numbers in the world.
struct PeRange {
  int first;
  int stride;
  int count;
};

/// What all the contexts of one side of a PE share.
struct SideState {
  int my_pe;
  int n_pes;
  SymmetricRegion heap;
  const mlx5::AddressVector* vectors;  ///< By PE. DC only.
  std::uint32_t vector_segments;       ///< 0 on RC.
  std::uint32_t max_message;
  bool big_endian_replies;
  SlotPool replies;
  SlotPool staging;
  NicAddress sink;  ///< Takes the replies that nobody wants.
  hal::Alarm alarm;
  hal::Observer* observer;
  std::uint64_t* any_calls;  ///< Counts the waits and tests for any one of several words.
};

struct TeamState {
  PeRange members;
  int my_rank;
  /// Symmetric: a word for each round of a barrier, for even and for odd barriers.
  std::uint64_t* arrivals;
  /// In this side's memory: the barriers that this PE has entered.
  std::uint64_t* barriers;

  static constexpr int max_rounds = 32;
  static constexpr std::size_t arrival_words = std::size_t{2} * max_rounds;
};

struct ContextState {
  const SideState* side;
  /// The team whose ranks its operations take.
  const TeamState* team;
  PeRange members;  ///< The team's, one load closer.
  /// PE p is served by queue `p & queue_mask`: one queue each on RC, a few for all on DC. All that
  /// goes to one PE goes through one queue, which keeps it in order.
  const SendQueue* queues;
  std::uint32_t queue_mask;
  std::uint32_t queue_count;
  /// Null unless the job counts.
  std::uint64_t* operations;  ///< By Operation.
  PeerStats* peers;           ///< By PE.
  /// Host only: the queues that kernels use under the same handle, or null.
  const SendQueues* kernel_queues;
};

/// One of these for each side. A side that cannot use the handle has null.
template <class State>
struct Sided {
  const State* host;
  const State* kernel;
};

}  // namespace belfry::detail
