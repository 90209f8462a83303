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

/// The contexts of one kind that a side can create.
struct ContextPool {
  ContextState* first;
  std::uint32_t count;
  /// For each, 0 or taken_for() its team. Then a count that spreads out the takers, and then the
  /// number that are taken or promised.
  std::uint32_t* taken;
  ContextQueues* queues;
};

/// The part of a SideState that the short path reads.
struct alignas(16) SideHead {
  Region heap;
  const hal::AddressVector* vectors;  ///< By PE. DC only.
  std::uint32_t vector_segments;      ///< 0 on RC.
  std::uint32_t max_message;
  int n_pes;
  bool merges_puts;
};

/// What all the contexts of one side of a PE share.
struct SideState : SideHead {
  int my_pe;
  bool big_endian_replies;
  bool queue_order;  ///< See Settings.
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

  /// The default context, the shareable ones, as many numbered ones, and then the owned ones.
  ContextState* contexts;
  ContextPool shareable;
  ContextPool owned;
  const ContextState* kernels_default;  ///< Host only: the default context of kernels, or null.
  /// By Operation: the counts of contexts that have been destroyed. Null unless the job counts.
  std::uint64_t* past_operations;

  /// The short path counts nothing, and writes only WQEs of one WQEBB.
  [[nodiscard]] BELFRY_HD bool has_short_path() const {
    return past_operations == nullptr && vector_segments <= 1;
  }
};

/// The block, or the wave, that alone may use a context.
struct Owner {
  static constexpr std::uint32_t any_wave = ~0U;

  std::uint64_t block;
  std::uint32_t launch;
  std::uint32_t wave;
};

/// The part of a ContextState that the short path reads.
struct alignas(16) ContextHead {
  // No block has either as its block_id().
  static constexpr std::uint32_t any_block = ~0U;
  static constexpr std::uint32_t no_block = ~0U >> 1;

  const SideState* side;
  /// Its index among the side's, plus a `serial_step` for each time that it was created or
  /// destroyed. So no two contexts of a side ever have the same, and the default one has 0.
  std::uint64_t serial;
  PeRange members;  ///< The team's, one load closer. It has none while the context is not in use.
  /// Who may take the short path: `any_block`, the owner's block_id(), or `no_block`.
  std::uint32_t short_path_user;
  /// In runs of `queue_run`, a power of two. PE p is served by run `p & queue_mask`: one run each
  /// on RC, a few for all on DC. All that one wave sends to one PE goes through one queue, which
  /// keeps it in order.
  SendQueue* queues;
  std::uint32_t queue_mask;
  std::uint32_t queue_run;
  std::byte* const* heap_copies;  ///< The heap's, one load closer.
};

struct ContextState : ContextHead {
  static constexpr std::uint64_t serial_step = 1 << 16;

  /// The team whose ranks its operations take.
  const TeamState* team;
  std::uint32_t queue_count;
  bool has_owner;
  Owner owner;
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
