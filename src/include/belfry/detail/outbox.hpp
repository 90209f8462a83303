// Collects a lane's WQEs to one PE, so that they take one reservation and one doorbell.
#pragma once

#include <cstdint>

#include <belfry/detail/queue/build.hpp>
#include <belfry/detail/queue/post.hpp>
#include <belfry/detail/target.hpp>

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

class Outbox {
 public:
  /// `pe` is a valid PE number in the world team.
  template <std::uint32_t Wqes>
  BELFRY_INLINE Outbox(const ContextState& context, int pe, DraftSpace<Wqes>& space)
      : context_(&context),
        queue_(&queue_for(context, pe)),
        drafts_(space.segments),
        room_(hal::smaller(space.wqebbs, queue_->pair.depth)) {}

  [[nodiscard]] BELFRY_INLINE const ContextState& context() const { return *context_; }
  [[nodiscard]] BELFRY_INLINE const SideState& side() const { return *context_->side; }
  [[nodiscard]] BELFRY_INLINE const SendQueue& queue() const { return *queue_; }

  [[nodiscard]] BELFRY_INLINE bool has_had_wqes() const { return has_had_wqes_; }

  /// Posts the drafts so far if one more WQE might not fit. Call it before each add().
  BELFRY_INLINE void make_room() {
    if (wqebbs_ + max_lane_wqebbs > room_) post();
  }

  /// Adds a WQE whose remote address is `skip` bytes into `target`.
  template <class Body>
  BELFRY_INLINE void add(const Target& target, std::uint64_t skip, const Body& body) {
    const Destination to = destination_of(side(), *target.place.region, target.place.offset + skip,
                                          target.pe, is_payload(body));
    count_wqe(*context_, target.pe);
    wqebbs_ += draft_wqe(draft_at(drafts_, wqebbs_), to, body);
    has_had_wqes_ = true;
    if (target.neighbour) may_be_overtaken();
  }

  /// Records that a later operation may overtake the WQE just added, so `fence` must wait for that
  /// WQE even with `--queue-order`.
  BELFRY_INLINE void may_be_overtaken() { overtakable_ = true; }

  /// Records that an operation used direct stores instead of a WQE.
  BELFRY_INLINE void note_stores() { has_stored_ = true; }
  /// Orders those stores before a later signal. Pairs with the acquire in the wait for that signal.
  BELFRY_INLINE void release_stores() const {
    if (has_stored_) hal::fence<Scope::system>();
  }

  /// Posts the drafts. Gives the Position to await() for every WQE added so far.
  BELFRY_INLINE Position post() {
    if (wqebbs_ != 0) end_ = post_drafts(*queue_, drafts_, wqebbs_, side().errors);
    if (overtakable_) mark_overtakable(*queue_, side());
    wqebbs_ = 0;
    overtakable_ = false;
    return end_;
  }

 private:
  const ContextState* context_;
  const SendQueue* queue_;
  DraftSegment* drafts_;
  std::uint32_t room_;
  std::uint32_t wqebbs_ = 0;
  Position end_{0};
  bool overtakable_ = false;
  bool has_had_wqes_ = false;
  bool has_stored_ = false;
};

/// Posts one WQE whose remote address is `skip` bytes into `target`.
template <class Body>
BELFRY_INLINE Position send(const ContextState& context, const Target& target, std::uint64_t skip,
                            const Body& body) {
  DraftSpace<1> space;
  Outbox outbox(context, target.pe, space);
  outbox.add(target, skip, body);
  return outbox.post();
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
