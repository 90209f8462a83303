// Posting puts of one value each. Neighbouring lanes whose values are neighbours at the target
// share one inline WQE: the first of them writes its head, and each writes its own value.
#pragma once

#include <cstdint>

#include <belfry/detail/queue/build.hpp>
#include <belfry/detail/queue/publish.hpp>
#include <belfry/hal/bits.hpp>
#include <belfry/hal/lanes.hpp>

namespace belfry::detail {

/// The longest WQE that every transport takes.
constexpr std::uint32_t max_merged_segments = 16;

/// Names the bytes that a put writes, so that one comparison tells whether another's follow them.
class MergeKey {
 public:
  /// `offset` is in the symmetric heap. One WQE cannot cross the start of a chunk.
  BELFRY_HD MergeKey(std::uint64_t offset, std::uint32_t bytes, int pe, bool starts_chunk)
      : bits_(offset >> (offset_bits - 1) == 0 && pe >> pe_bits == 0
                  ? (std::uint64_t{bytes} << pe_bits | static_cast<std::uint32_t>(pe))
                            << offset_bits |
                        offset
                  : 0),
        may_follow_(bits_ != 0 && !starts_chunk) {}

  [[nodiscard]] BELFRY_HD std::uint64_t bits() const { return bits_; }
  [[nodiscard]] BELFRY_HD bool follows(std::uint64_t earlier, std::uint32_t bytes) const {
    return may_follow_ && earlier + bytes == bits_;
  }

 private:
  static constexpr unsigned offset_bits = 41;
  static constexpr unsigned pe_bits = 19;

  std::uint64_t bits_;  ///< 0 if it does not fit, and so merges with nothing.
  bool may_follow_;
};

inline namespace BELFRY_PLATFORM {

/// The lanes whose values go in the WQE of the lane before them.
BELFRY_INLINE hal::Lanes followers_of(hal::Lanes together, hal::Lanes group, MergeKey key,
                                      std::uint32_t bytes, std::uint32_t vector_segments) {
  const std::uint32_t lane = hal::lane_id();
  const bool has_neighbour = (group << 1 >> lane & 1) != 0;
  const std::uint64_t earlier = hal::shuffle(together, key.bits(), has_neighbour ? lane - 1 : lane);
  const std::uint32_t room = InlineBody::capacity(vector_segments, max_merged_segments);
  return hal::ballot(together, key.follows(earlier, bytes) && lane % (room / bytes) != 0);
}

/// As post(), but if `merges`, which is the same for a whole job, values may share a WQE. Gives
/// whether the caller's value started a WQE.
BELFRY_INLINE bool post_value(const SendQueue& queue, const Destination& to, ValueBody body,
                              bool merges, MergeKey key, const hal::Alarm& alarm) {
  const hal::Lanes together = hal::active_lanes();
  const hal::Convoy convoy(together);
  const hal::Lanes group = group_of(together, queue);
  const std::uint32_t lane = hal::lane_id();
  const hal::Lanes followers =
      merges && together != hal::Lanes{1} << lane
          ? followers_of(together, group, key, body.bytes, to.vector_segments)
          : 0;

  const hal::Lanes heads = group & ~followers;
  std::uint32_t head = lane;
  std::uint32_t bytes = body.bytes;  // Of the whole WQE.
  // One queue's WQEs of one value are all the same size.
  const std::uint32_t each = slots_for(wqe_segments(to, body));
  std::uint32_t slots = each * hal::count_ones(group);
  std::uint32_t offset = each * hal::count_ones(group & hal::lanes_below(lane));
  if (followers != 0) {
    head = hal::highest_one(heads & (hal::lanes_below(lane) << 1 | 1));
    const hal::Lanes after = followers >> head >> 1;
    bytes *= 1 + hal::count_ones(after & ~(after + 1));
    // A WQE takes one to four slots, so two ballots give every lane the sizes of all.
    const std::uint32_t more =
        lane == head ? slots_for(wqe_segments(to, SharedBody(bytes))) - 1 : 0;
    const hal::Lanes odd = hal::ballot(together, (more & 1) != 0);
    const hal::Lanes long_ones = hal::ballot(together, (more & 2) != 0);
    const auto slots_of = [&](hal::Lanes lanes) BELFRY_LAMBDA {
      return hal::count_ones(lanes) + hal::count_ones(lanes & odd) +
             2 * hal::count_ones(lanes & long_ones);
    };
    slots = slots_of(heads);
    offset = slots_of(heads & hal::lanes_below(head));
  }

  const bool is_last = head == hal::highest_one(heads);
  post_group(queue, together, group, slots, alarm,
             [&](const hal::QueuePair& pair, std::uint32_t first) BELFRY_LAMBDA {
               if (bytes == body.bytes) {
                 build_wqe(pair, first + offset, is_last, to, body);
                 return;
               }
               if (lane == head) build_wqe(pair, first + offset, is_last, to, SharedBody(bytes));
               SharedBody::write_value(pair, first + offset, to.vector_segments, lane - head, body);
             });
  return lane == head;
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
