// What operations read. The host builds each of these twice, once for its own threads and once in
// the GPU's memory for kernels. The two sides never share a queue or a counter, because a GPU may
// be unable to do atomics on host memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/detail/queue/build.hpp>
#include <belfry/detail/queue/send_queue.hpp>
#include <belfry/detail/scratch_pool.hpp>
#include <belfry/detail/team_state.hpp>
#include <belfry/hal/base/audit_hooks.hpp>
#include <belfry/hal/base/error_channel.hpp>
#include <belfry/hal/gpu/gpu_calls.hpp>
#include <belfry/hal/nic/queue_pair.hpp>
#include <belfry/stats.hpp>

namespace belfry {
class ContextQueues;
class SendQueues;
}  // namespace belfry

namespace belfry::detail {

/// Registered memory, in equal chunks that each have their own keys.
struct Region {
  std::uint64_t size;  ///< The bytes that are registered so far.
  std::byte* base;
  std::uint64_t address;  ///< What WQEs call `base`.
  std::uint32_t chunk_shift;
  /// Atomics on it are the processor's. Otherwise every one goes by NIC, even to the caller's own
  /// PE, because the two kinds are not atomic against each other.
  bool processor_atomics;
  /// This side cannot load from it or store to it: it is GPU memory, and this is the host.
  bool opaque;
  /// A kernel's release at device scope shows its stores here to the NIC.
  bool in_gpu;
  bool read_only;
  const hal::Mkey* lkeys;  ///< By chunk.

  // These three are null unless every PE has a copy of the region, under the same `address`.
  const hal::Mkey* rkeys;  ///< By chunk, then PE.
  /// Likewise, but a write with one may pass earlier ones on the target's bus. Flags never use
  /// them.
  const hal::Mkey* payload_keys;
  std::byte* const* copies;  ///< By PE: its `base`, or null if only the NIC can reach it.

  /// For a region that is registered as one chunk.
  static constexpr std::uint32_t whole = 62;
};

struct ContextState;

/// What all the contexts of one side of a PE share.
struct SideState {
  int my_pe;
  int n_pes;
  Region heap;
  const hal::AddressVector* vectors;  ///< By PE. DC only.
  std::uint32_t vector_segments;      ///< 0 on RC.
  std::uint32_t max_message;
  bool big_endian_replies;
  bool queue_order;  ///< See Settings.
  bool merges_puts;
  ScratchPool replies;
  ScratchPool staging;
  NicAddress sink;  ///< Takes the replies that nobody wants.
  /// Not 0 once the NIC may write to GPU memory that needs a flush, for which it reads
  /// `flush_word`.
  std::uint64_t flushes;
  NicAddress flush_word;
  hal::ErrorChannel errors;
  hal::AuditHooks* audit_hooks;
  std::uint64_t* any_calls;  ///< Counts the waits and tests for any one of several words.

  /// The program's variables and the buffers that it has registered. A vacant entry has no size.
  const Region* others;
  std::uint64_t other_count;
  /// Host only: the real GPU whose memory a local buffer may turn out to be in.
  hal::Processor gpu;

  const TeamState* teams;  ///< By Team::index().
  int team_count;

  /// The default context, then those that can be created, then as many numbered ones.
  ContextState* contexts;
  std::uint32_t context_count;          ///< Without the numbered ones.
  ContextQueues* pool;                  ///< Has the queues of those that can be created.
  const ContextState* kernels_default;  ///< Host only: the default context of kernels, or null.
  /// For each, 0 or taken_for() its team. Then a count that spreads out the takers, and then
  /// contexts_promised().
  std::uint32_t* contexts_taken;
  /// By Operation: the counts of contexts that have been destroyed. Null unless the job counts.
  std::uint64_t* past_operations;
};

struct ContextState {
  static constexpr std::uint64_t serial_step = 1 << 16;

  const SideState* side;
  /// Its index among the side's, plus a `serial_step` for each time that it was created or
  /// destroyed. So no two contexts of a side ever have the same, and the default one has 0.
  std::uint64_t serial;
  /// The team whose ranks its operations take.
  const TeamState* team;
  PeRange members;  ///< The team's, one load closer. It has none while the context is not in use.
  /// PE p is served by queue `p & queue_mask`: one queue each on RC, a few for all on DC. All that
  /// goes to one PE goes through one queue, which keeps it in order.
  const SendQueue* queues;
  std::uint32_t queue_mask;
  std::uint32_t queue_count;
  /// Null unless the job counts.
  std::uint64_t* operations;  ///< By Operation.
  PeerStats* peers;           ///< By PE, for the whole side.
  /// Host only: the queues that kernels use under the same handle, or null.
  const SendQueues* kernel_queues;
  // A kernel's context may outlive its team, whose entry then goes to another.
  int my_rank;
  std::uint32_t team_generation;
};

/// A context's state on each side. A side that cannot use the handle has null.
struct ContextHandle {
  const ContextState* host;
  const ContextState* kernel;
  std::uint64_t serial;  ///< The state's, for as long as this context lasts.
};

}  // namespace belfry::detail
