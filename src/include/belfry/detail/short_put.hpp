// A thread's put, and its short path.
//
// The short path has as few instructions and dependent loads as a put can have. It takes a put
// whose destination is in the heap, and whose source is either one aligned word or in the heap too.
// The caller must be a lone lane, or a whole wave whose lanes use one queue. Every other put, and
// every error report, is left to one cold call, put_cold().
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <belfry/detail/context_pool.hpp>
#include <belfry/detail/put_word.hpp>
#include <belfry/detail/queue/post.hpp>
#include <belfry/detail/target.hpp>
#include <belfry/detail/transfer.hpp>
#include <belfry/hal/base/atomic.hpp>
#include <belfry/hal/gpu/lanes.hpp>

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

/// The data of p().
struct GivenWord {
  ValueBody body;

  [[nodiscard]] BELFRY_INLINE std::size_t size() const { return body.bytes; }
  [[nodiscard]] BELFRY_INLINE bool is_word(const SideState& /*side*/, const void* remote) const {
    return (address_of(remote) & (body.bytes - 1)) == 0;
  }
  [[nodiscard]] BELFRY_INLINE ValueBody word() const { return body; }
  BELFRY_INLINE static const void* address() { return nullptr; }
  static constexpr Blocking blocking = Blocking::no;

  BELFRY_INLINE void put(const ContextState& context, const void* remote, int pe) const {
    require_aligned(*context.side, remote, body.bytes);
    put_word(context, remote, body, pe);
  }
};

/// The data of put() and put_nbi().
struct GivenBuffer {
  const void* local;
  std::size_t bytes;
  Blocking blocking;

  [[nodiscard]] BELFRY_INLINE std::size_t size() const { return bytes; }
  [[nodiscard]] BELFRY_INLINE bool is_word(const SideState& side, const void* remote) const {
    return is_loadable_word(side, remote, local, bytes);
  }
  [[nodiscard]] BELFRY_INLINE ValueBody word() const { return load_word(local, bytes); }
  [[nodiscard]] BELFRY_INLINE const void* address() const { return local; }

  BELFRY_INLINE void put(const ContextState& context, const void* remote, int pe) const {
    transfer<Direction::put, Thread>(context, remote, local, bytes, pe, blocking);
  }
};

/// Whether `bytes` at `offset` are in the heap, and in one chunk of it.
BELFRY_INLINE bool is_in_one_chunk(const Region& heap, std::uint64_t size, std::uint64_t offset,
                                   std::uint32_t bytes) {
  const std::uint64_t last = offset + bytes - 1;
  return offset < size && last < size && (offset ^ last) >> heap.chunk_shift == 0;
}

/// Whether the lanes of a whole wave can be one group in which each has a WQE of its own. `merges`
/// says whether merging is on. `word_bytes` is the put's size if it is one word, or else 0.
BELFRY_INLINE bool is_plain_wave(const SendQueue& queue, std::uint64_t offset, bool merges,
                                 std::uint32_t word_bytes) {
  const hal::Lanes wave = hal::whole_wave();
  const std::uint32_t before = hal::lane_id() - (hal::lane_id() != 0 ? 1 : 0);
  const std::uint64_t other_queue = hal::shuffle(wave, address_of(&queue), before);
  // With merging off, the CPU executor skips this shuffle, which would make it switch lanes.
  const bool follows = BELFRY_GPU_OR_HOST(true, merges) &&
                       hal::shuffle(wave, offset, before) + word_bytes == offset && word_bytes != 0;
  const bool fits = queue.pair.depth >= hal::wave_size();
  return hal::ballot(wave, other_queue != address_of(&queue) || (follows && merges) || !fits) == 0;
}

/// The body of the put's one WQE.
template <class Given>
BELFRY_INLINE ShortBody short_body(const SideHead& side, Given given, bool is_word) {
  ShortBody body{};
  if (is_word) {
    body.segment = given.word().segment();
  } else {
    const Place source{&side.heap, address_of(given.address()) - address_of(side.heap.base)};
    const auto bytes = static_cast<std::uint32_t>(given.size());
    body.segment = TransferBody(Direction::put, local_name(source, 0), bytes).segment();
  }
  return body;
}

/// Whether the put returns only once the NIC has read its source.
template <class Given>
BELFRY_INLINE bool is_awaited(Given given, bool is_word) {
  return !is_word && given.blocking == Blocking::yes;
}

struct ShortWrite {
  Destination to;
  ShortBody body;
  bool is_awaited;
};

/// How far the short path has taken a put.
struct ShortPost {
  /// The lanes that have made a claim, or 0 if the short path has not started a post.
  hal::Lanes group = 0;
  Claim claim{0};
  std::uint64_t token = 0;  ///< As publish_group() gives it.
  bool needs_cold_call = true;
};

/// `InGpu`: the queue is known to release at device scope.
template <bool Owned, bool InGpu, class PosterSet>
BELFRY_LONG_INLINE ShortPost post_short(const SendQueue& stored, const QueueHead& head,
                                        PosterSet posters, const ShortWrite& write) {
  // A local copy, which the compiler need not load again after each fence. Setting its fields to
  // constants lets the compiler drop the code for queues that never come here.
  SendQueue queue{head, stored.pair};
  queue.counts_doorbells = false;
  if (InGpu) queue.pair.nic_scope = Scope::device;

  Idle idle;
  const Claim claim = claim_group(queue, Owned, posters, posters.size(), idle);
  if (BELFRY_RARELY(claim.blocked())) return {posters.lanes(), claim};
  const Position start = claim.start();
  build_short_wqe(queue.pair, start.wqebb() + posters.rank(), posters.leads(), write.to,
                  write.body);
  const std::uint64_t token = publish_group(queue, Owned, posters, /*written=*/true, start,
                                            start.after_group(posters.size()), idle);
  // The lanes leave together or make the cold call together. The vote also keeps a lane from
  // waiting for its WQE's completion before its leader has published the WQE.
  return {posters.lanes(), claim, token, posters.any_lane(token != 0 || write.is_awaited)};
}

template <class PosterSet>
BELFRY_LONG_INLINE ShortPost post_short(const SendQueue& stored, const QueueHead& head,
                                        PosterSet posters, const ShortWrite& write) {
  constexpr bool fixed_scope = hal::fixed_scope_is_quicker;
  if (!fixed_scope || !BELFRY_RARELY(!head.releases_in_gpu)) {
    return head.owned() ? post_short<true, fixed_scope>(stored, head, posters, write)
                        : post_short<false, fixed_scope>(stored, head, posters, write);
  }
  // Every put inlines every instantiation of post_short(). So a queue that releases at system scope
  // gets only one, for the case where latency matters most: a lone lane, and no owner.
  if constexpr (std::is_same_v<PosterSet, LoneLane>) {
    if (!head.owned()) return post_short<false, false>(stored, head, posters, write);
  }
  return {};
}

/// Does the rest of a post if the group is blocked, or if its leader has the doorbell token. It
/// works out the queue and the WQE again from the put's arguments, so that the short path need not
/// keep them in registers.
template <class Given>
BELFRY_LONG_INLINE void resume_post(const ContextState& context, const void* remote, Given given,
                                    int rank, ShortPost& so_far) {
  const SideState& side = *context.side;
  const int pe = context.members.at(rank);
  const hal::Lanes group = so_far.group;
  const SendQueue& queue = queue_for(context, pe);
  if (!so_far.claim.blocked()) {
    ring_if_holder(queue, {group, group}, so_far.token, side.errors);
    return;
  }
  const bool is_word = given.is_word(side, remote);
  const std::uint64_t offset = address_of(remote) - address_of(side.heap.base);
  const Destination to = destination_of(side, side.heap, offset, pe, /*payload=*/!is_word);
  BlockedPost post{&queue, &side.errors, {group, group}, hal::count_ones(group), so_far.claim};
  DraftSpace<1> space;
  post_in_rounds(
      post,
      Drafts{space.segments, draft_wqe(space.segments, to, short_body(side, given, is_word)),
             hal::count_ones(group & hal::lanes_below(hal::lane_id())), post.posters.leads()});
  so_far.claim = post.claim;
}

/// `serial` is from the caller's ContextHandle. It differs from the context's if the handle is
/// stale.
template <class Given>
BELFRY_LONG_INLINE ShortPost try_short_path(const ContextState& stored, std::uint64_t serial,
                                            const void* remote, Given given, int rank) {
  // The first trip to the cache.
  const auto& context = hal::load_descriptor<ContextHead>(stored);
  const std::uint32_t user = context.short_path_user;
  const bool may_use = user == ContextHead::any_block || user == block_id();
  const bool is_current = serial == 0 || serial == context.serial;
  const bool is_member = static_cast<unsigned>(rank) < static_cast<unsigned>(context.members.count);
  if (BELFRY_RARELY(!may_use || !is_current || !is_member)) return {};

  // The second trip.
  const int pe = context.members.at(rank);
  const SendQueue& queue = queue_for(context, pe);
  std::byte* copy = context.heap_copies[pe];
  const auto& side = hal::load_descriptor<SideHead>(*context.side);
  const auto& head = hal::load_descriptor<QueueHead>(queue);
  const std::uint64_t size = hal::load_setting(&side.heap.size);
  const std::uint64_t offset = address_of(remote) - address_of(side.heap.base);
  // A host thread reaches its own PE's heap by WQEs if the heap is in GPU memory. Later stores may
  // overtake such a WQE, and only an Outbox records that for `fence`.
  if (BELFRY_GPU_OR_HOST(false, copy == nullptr && pe == context.side->my_pe)) return {};

  const auto bytes = static_cast<std::uint32_t>(given.size());
  const bool is_word = given.is_word(*context.side, remote);
  if (is_word) {
    // The heap's size is a multiple of any word's, so one comparison is enough.
    if (BELFRY_RARELY(offset >= size)) return {};
    hal::sanitize_access(remote, bytes);
    if (copy != nullptr) {
      store_word(copy + offset, given.word());
      return {0, Claim(0), 0, /*needs_cold_call=*/false};
    }
  } else {
    const std::uint64_t source = address_of(given.address()) - address_of(side.heap.base);
    if (given.size() <= InlineBody::capacity(0) || given.size() > side.max_message ||
        copy != nullptr || !is_in_one_chunk(side.heap, size, offset, bytes) ||
        !is_in_one_chunk(side.heap, size, source, bytes)) {
      return {};
    }
    hal::sanitize_access(remote, bytes);
    if (!side.heap.in_gpu) release_host_memory(queue);
  }
  // Nothing waits for the word or the keys until the WQE is written, so their trips to memory
  // overlap the reservation's.
  const ShortWrite write{destination_of(side, side.heap, offset, pe, /*payload=*/!is_word),
                         short_body(side, given, is_word), is_awaited(given, is_word)};

  // The CPU executor may bring lanes of different puts together here. So the code below must make
  // the same shuffles and ballots for every `Given`.
  const hal::Lanes together = hal::active_lanes();
  const hal::ConvergedScope converged(together);
  ShortPost post;
  if (together == LoneLane::lanes()) {
    post = post_short(queue, head, LoneLane{}, write);
  } else if (together == WholeWave::lanes() &&
             is_plain_wave(queue, offset, side.merges_puts, is_word ? bytes : 0)) {
    post = post_short(queue, head, WholeWave{}, write);
  }
  // Under lockstep, resume_post() cannot be left to put_cold(). The wave's other lanes might
  // run put_cold() first, and wait there for a doorbell that only this group can ring.
  if (!hal::lanes_run_apart && BELFRY_RARELY(post.group != 0 && post.needs_cold_call)) {
    resume_post(stored, remote, given, rank, post);
  }
  return post;
}

/// The one cold call of a put.
template <class Given>
BELFRY_OUTLINED void put_cold(const ContextState& context, std::uint64_t serial, const void* remote,
                              Given given, int rank, ShortPost so_far) {
  if (so_far.group == 0) {
    require_usable(context, serial);
    count(context, Operation::put);
    given.put(context, remote, world_pe(context, rank));
    return;
  }
  if (hal::lanes_run_apart) resume_post(context, remote, given, rank, so_far);
  if (is_awaited(given, given.is_word(*context.side, remote))) {
    await(queue_for(context, context.members.at(rank)),
          so_far.claim.start().after_group(hal::count_ones(so_far.group)), context.side->errors);
  }
}

template <class Given>
BELFRY_SHORT_PATH void put_by_thread(const ContextState& context, std::uint64_t serial,
                                     const void* remote, Given given, int rank) {
  const ShortPost post =
      try_short_path(context, serial, hal::unhoisted(remote), given, hal::unhoisted(rank));
  if (BELFRY_RARELY(post.needs_cold_call)) put_cold(context, serial, remote, given, rank, post);
}

/// Whether one thread can do the whole of a wave's or work-group's put. That is so if only the NIC
/// reaches the peer and both buffers are in the heap: there is then no copying to share out.
BELFRY_INLINE bool takes_one_thread(const ContextState& context, const void* remote,
                                    const void* local, std::size_t bytes, int rank) {
  const Region& heap = context.side->heap;
  return rank >= 0 && rank < context.members.count &&
         context.heap_copies[context.members.at(rank)] == nullptr &&
         locate_in(heap, remote, bytes).region != nullptr &&
         locate_in(heap, local, bytes).region != nullptr;
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
