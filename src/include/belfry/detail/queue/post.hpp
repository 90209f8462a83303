// Posting: how the lanes that arrive together form groups, and take each group through its steps.
// send_queue.hpp defines the terms. A queue's protocol is in publish.hpp, or in owned.hpp if the
// queue has an owner.
#pragma once

#include <cstdint>

#include <belfry/detail/queue/await.hpp>
#include <belfry/detail/queue/build.hpp>
#include <belfry/detail/queue/doorbell.hpp>
#include <belfry/detail/queue/owned.hpp>
#include <belfry/detail/queue/publish.hpp>
#include <belfry/detail/queue/send_queue.hpp>
#include <belfry/hal/base/error_channel.hpp>
#include <belfry/hal/gpu/lanes.hpp>
#include <belfry/hal/nic/barriers.hpp>

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

/// The lanes that post together, and among them the caller's group.
struct Posters {
  hal::Lanes together;
  hal::Lanes group;

  [[nodiscard]] BELFRY_INLINE bool alone() const { return (together & (together - 1)) == 0; }
  [[nodiscard]] BELFRY_INLINE bool one_group() const { return group == together; }
  [[nodiscard]] BELFRY_INLINE bool leads() const { return group >> hal::lane_id() == 1; }
  [[nodiscard]] BELFRY_INLINE Claim from_leader(Claim claim) const {
    return Claim(hal::shuffle(together, claim.bits(), hal::highest_one(group)));
  }
  /// Whether any group votes true. All lanes of a group must pass the same vote.
  [[nodiscard]] BELFRY_INLINE bool any_group(bool vote) const {
    return one_group() ? vote : hal::ballot(together, vote) != 0;
  }
  /// Gives the mask of the leaders that vote true. Only leaders may vote true, and the result is
  /// valid only in a lane that did.
  [[nodiscard]] BELFRY_INLINE hal::Lanes leaders_that(bool vote) const {
    return one_group() ? hal::Lanes{1} << hal::lane_id() : hal::ballot(together, vote);
  }
  BELFRY_INLINE void sync() const { hal::sync_wave(together); }
};

// WholeWave and LoneLane stand in for Posters when the lanes are known to be one group, so they
// store no masks.

struct WholeWave {
  BELFRY_INLINE static hal::Lanes lanes() { return hal::whole_wave(); }
  BELFRY_INLINE static std::uint32_t size() { return hal::wave_size(); }
  BELFRY_INLINE static std::uint32_t rank() { return hal::lane_id(); }
  BELFRY_INLINE static bool one_group() { return true; }
  BELFRY_INLINE static bool leads() { return rank() == size() - 1; }
  BELFRY_INLINE static Claim from_leader(Claim claim) {
    return Claim(hal::shuffle(lanes(), claim.bits(), size() - 1));
  }
  BELFRY_INLINE static bool any_lane(bool vote) { return hal::ballot(lanes(), vote) != 0; }
  BELFRY_INLINE static void sync() { hal::sync_wave(lanes()); }
};

struct LoneLane {
  BELFRY_INLINE static hal::Lanes lanes() { return hal::Lanes{1} << hal::lane_id(); }
  BELFRY_INLINE static std::uint32_t size() { return 1; }
  BELFRY_INLINE static std::uint32_t rank() { return 0; }
  BELFRY_INLINE static bool one_group() { return true; }
  BELFRY_INLINE static bool leads() { return true; }
  BELFRY_INLINE static Claim from_leader(Claim claim) { return claim; }
  BELFRY_INLINE static bool any_lane(bool vote) { return vote; }
  BELFRY_INLINE static void sync() {}
};

/// The caller's group: the lanes of `together` that post to its queue and pass the same
/// `log2_wqebbs`. Each lane posts at most 2 ^ `log2_wqebbs` WQEBBs. If the ring is too small for a
/// whole wave's WQEs, the wave is cut into runs of lanes that fit, and each run is a group.
BELFRY_INLINE hal::Lanes group_of(hal::Lanes together, const SendQueue& queue,
                                  std::uint32_t log2_wqebbs) {
  const hal::Lanes same_queue =
      hal::match_any(together, reinterpret_cast<std::uintptr_t>(&queue) + log2_wqebbs);
  const std::uint32_t run = queue.pair.depth >> log2_wqebbs;
  if (run >= hal::most_lanes) return same_queue;
  return same_queue & hal::lanes_below(run) << (hal::lane_id() & ~(run - 1));
}

/// Reserves `wqebbs` WQEBBs for the caller's group. Every lane gets the claim. `idle` is set only
/// in the leader.
template <class PosterSet>
BELFRY_LONG_INLINE Claim claim_group(const SendQueue& queue, bool owned, PosterSet posters,
                                     std::uint32_t wqebbs, Idle& idle) {
  Claim claim(0);
  if (posters.leads()) {
    claim = owned ? claim_owned(queue, wqebbs, /*patient=*/posters.one_group())
                  : claim_shared(queue, wqebbs, idle);
  }
  return posters.from_leader(claim);
}

/// Publishes the WQEs of each group for which `written` is true. Gives a leader the doorbell token
/// if it must call ring_as_holder(), and otherwise 0.
template <class PosterSet>
BELFRY_LONG_INLINE std::uint64_t publish_group(const SendQueue& queue, bool owned,
                                               PosterSet posters, bool written, Position start,
                                               Position end, const Idle& idle) {
  posters.sync();
  if (!written) return 0;
  acquire_if_idle(idle);
  // Releases the group's WQEs and payloads to the NIC, and to whichever holder reads its end word.
  hal::publish_to_nic(queue.pair.nic_scope);
  if (!posters.leads()) return 0;
  if (!owned) {
    if (!idle) return finish_group(queue, start, end);
    finish_as_holder(queue, start, end);
  }
  // The leader holds the owner's lock or the doorbell token, so it rings at once.
  ring(queue, end);
  if (!owned) return hand_over_when_idle(queue, end, idle);
  unlock_owned(queue);
  return 0;
}

/// The last step of a post. `token` is from publish_group().
BELFRY_INLINE void ring_if_holder(const SendQueue& queue, Posters posters, std::uint64_t token,
                                  const hal::ErrorChannel& errors) {
  const hal::Lanes holders = posters.leaders_that(token != 0);
  if (token != 0) ring_as_holder(queue, Position(token), holders, errors);
  // Keeps a lane from waiting for its WQE's completion before its leader has published the WQE.
  posters.sync();
}

/// One lane's part in a post in which some group is blocked. This state is on the stack to save
/// registers. A GPU kernel needs a function's registers plus its callees' registers, even for a
/// call as rare as this one.
struct BlockedPost {
  const SendQueue* queue;
  const hal::ErrorChannel* errors;
  Posters posters;
  std::uint32_t wqebbs;  ///< Of the whole group.
  Claim claim;
  Idle idle{};
  bool posted = false;
  std::uint32_t rounds = 0;

  [[nodiscard]] BELFRY_INLINE bool writes() const { return !posted && !claim.blocked(); }
  [[nodiscard]] BELFRY_INLINE Position end() const { return claim.start().after_group(wqebbs); }
};

BELFRY_OUTLINED std::uint64_t publish_if_written(const BlockedPost& post) {
  const SendQueue queue = *post.queue;
  return publish_group(queue, queue.owned(), post.posters, post.writes(), post.claim.start(),
                       post.end(), post.idle);
}

/// Has the leader of each blocked group try again.
BELFRY_OUTLINED void claim_again(BlockedPost& post) {
  const bool retries = post.claim.blocked() && post.posters.leads();
  if (post.rounds++ != 0) {
    pause_for_room(*post.queue, post.claim.start(), retries ? post.wqebbs : 0,
                   post.posters.together, post.posters.group, *post.errors, post.rounds - 2);
  }
  if (retries && has_room(*post.queue, post.claim.start(), post.wqebbs, *post.errors)) {
    post.claim = post.queue->owned()
                     ? claim_owned(*post.queue, post.wqebbs, post.posters.one_group())
                     : Claim(post.claim.start(), /*blocked=*/false);
  }
  post.claim = post.posters.from_leader(post.claim);
}

/// All the wave's groups go round this loop together, and a blocked group tries once a round. Under
/// lockstep, a group that spun for ring space would hold up the wave's other groups, and another
/// wave may be waiting for their doorbells.
template <class Write>
BELFRY_OUTLINED Position post_in_rounds(BlockedPost& post, const Write& write) {
  for (;; claim_again(post)) {
    if (post.writes()) write(post.queue->pair, post.claim.start().wqebb());
    const std::uint64_t token = publish_if_written(post);
    ring_if_holder(*post.queue, post.posters, token, *post.errors);
    post.posted = !post.claim.blocked();
    if (!post.posters.any_group(!post.posted)) return post.end();
  }
}

/// Reserves `wqebbs` WQEBBs for the caller's group, has each lane call `write(pair, first_wqebb)`,
/// and publishes. All the posters call it, each with its own group. Gives the group's end.
template <class Write>
BELFRY_INLINE Position post_group(const SendQueue& stored, Posters posters, std::uint32_t wqebbs,
                                  const hal::ErrorChannel& errors, Write write) {
  // A local copy, which the compiler need not load again after each fence.
  const SendQueue queue = stored;
  Idle idle;
  const Claim claim = claim_group(queue, queue.owned(), posters, wqebbs, idle);
  if (BELFRY_RARELY(posters.any_group(claim.blocked()))) {
    BlockedPost post{&stored, &errors, posters, wqebbs, claim, idle};
    return post_in_rounds(post, Write(write));
  }
  const Position end = claim.start().after_group(wqebbs);
  write(queue.pair, claim.start().wqebb());
  const std::uint64_t token =
      publish_group(queue, queue.owned(), posters, /*written=*/true, claim.start(), end, idle);
  ring_if_holder(stored, posters, token, errors);
  return end;
}

/// The WQEs that a lane has drafted, and their place in its group.
struct Drafts {
  const mlx5::Segment* segments;
  std::uint32_t wqebbs;
  std::uint32_t offset = 0;
  bool ends_group = true;

  BELFRY_INLINE void operator()(const hal::QueuePair& pair, std::uint32_t first) const {
    copy_wqes(pair, first + offset, ends_group, segments, wqebbs);
  }
};

/// Posts each calling lane's drafts, which take at least one WQEBB and at most the ring's depth.
/// Any set of lanes may call it, with any queues. Gives the end of the caller's group: await() that
/// Position to know that the caller's WQEs are complete.
BELFRY_OUTLINED Position post_drafts(const SendQueue& queue, const mlx5::Segment* segments,
                                     std::uint32_t wqebbs, const hal::ErrorChannel& errors) {
  const hal::Lanes together = hal::active_lanes();
  const hal::ConvergedScope converged(together);
  Posters posters{together, together};
  Drafts drafts{segments, wqebbs};
  if (!posters.alone()) {
    posters.group = group_of(together, queue, hal::highest_one(wqebbs < 2 ? 2 : 2 * wqebbs - 1));
    drafts.ends_group = posters.leads();
    wqebbs = 0;
    // Round n counts the lanes that have at least n WQEBBs.
    for (hal::Lanes lanes = together, n = 1; lanes != 0;
         lanes = hal::ballot(together, drafts.wqebbs >= ++n)) {
      wqebbs += hal::count_ones(lanes & posters.group);
      drafts.offset += hal::count_ones(lanes & posters.group & hal::lanes_below(hal::lane_id()));
    }
  }
  return post_group(queue, posters, wqebbs, errors, drafts);
}

/// Posts one WQE for each calling lane, as post_drafts() does.
template <class Body>
BELFRY_INLINE Position post(const SendQueue& queue, const Destination& to, const Body& body,
                            const hal::ErrorChannel& errors) {
  DraftSpace<1> space;
  return post_drafts(queue, space.segments, draft_wqe(space.segments, to, body), errors);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
