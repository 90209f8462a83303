// Posting puts of one value each. Neighbouring lanes that write to neighbouring addresses share one
// inline WQE. The first of those lanes, the head, writes the WQE's header segments, and each lane
// writes its own value.
#pragma once

#include <cstdint>

#include <belfry/detail/queue/build.hpp>
#include <belfry/detail/queue/publish.hpp>
#include <belfry/hal/base/bits.hpp>
#include <belfry/hal/gpu/lanes.hpp>

namespace belfry::detail {

/// The longest WQE that every transport takes.
constexpr std::uint32_t max_merged_segments = 16;
constexpr std::uint32_t max_merged_bytes = max_merged_segments * mlx5::segment_bytes;

/// A put's size, PE and address in one word. One comparison then tells whether a put starts where
/// another ends.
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

  std::uint64_t bits_;  ///< 0 if the PE or the offset is too large. Such a put is never merged.
  bool may_follow_;
};

inline namespace BELFRY_PLATFORM {

/// Gives the followers. A follower's put starts where the previous lane's put ends, so it joins
/// that lane's WQE. If a WQE has room for n values, a lane whose number is a multiple of n is never
/// a follower, so that no WQE gets more than n.
BELFRY_INLINE hal::Lanes followers_of(hal::Lanes together, hal::Lanes group, MergeKey key,
                                      std::uint32_t bytes, std::uint32_t vector_segments) {
  const std::uint32_t lane = hal::lane_id();
  const bool has_neighbour = (group << 1 >> lane & 1) != 0;
  const std::uint64_t earlier = hal::shuffle(together, key.bits(), has_neighbour ? lane - 1 : lane);
  const std::uint32_t room = InlineBody::capacity(vector_segments, max_merged_segments);
  return hal::ballot(together, key.follows(earlier, bytes) && lane % (room / bytes) != 0);
}

/// Like post(), but if `merges` is set, neighbouring values may share a WQE. Lanes that call
/// together must agree on `merges`. Gives whether the caller's value is the first of its WQE.
BELFRY_INLINE bool post_value(const SendQueue& queue, const Destination& to, ValueBody body,
                              bool merges, MergeKey key, const hal::ErrorChannel& errors) {
  const hal::Lanes together = hal::active_lanes();
  const hal::ConvergedScope converged(together);
  const hal::Lanes group = group_of(together, queue);
  const std::uint32_t lane = hal::lane_id();
  const hal::Lanes followers =
      merges && together != hal::Lanes{1} << lane
          ? followers_of(together, group, key, body.bytes, to.vector_segments)
          : 0;

  const hal::Lanes heads = group & ~followers;
  std::uint32_t head = lane;
  std::uint32_t bytes = body.bytes;  // Of the whole WQE.
  // If no lanes share a WQE, the group's WQEs are all the same size.
  const std::uint32_t each = wqebbs_for(wqe_segments(to, body));
  std::uint32_t wqebbs = each * hal::count_ones(group);
  std::uint32_t offset = each * hal::count_ones(group & hal::lanes_below(lane));
  if (followers != 0) {
    head = hal::highest_one(heads & (hal::lanes_below(lane) << 1 | 1));
    const hal::Lanes after = followers >> head >> 1;
    bytes *= 1 + hal::count_ones(after & ~(after + 1));
    // A WQE takes 1 to 4 WQEBBs, so `more`, its size minus one, fits in two bits. A ballot of each
    // bit tells every lane the size of every WQE.
    const std::uint32_t more =
        lane == head ? wqebbs_for(wqe_segments(to, SharedBody(bytes))) - 1 : 0;
    const hal::Lanes odd = hal::ballot(together, (more & 1) != 0);
    const hal::Lanes long_ones = hal::ballot(together, (more & 2) != 0);
    const auto wqebbs_of = [&](hal::Lanes lanes) BELFRY_LAMBDA {
      return hal::count_ones(lanes) + hal::count_ones(lanes & odd) +
             2 * hal::count_ones(lanes & long_ones);
    };
    wqebbs = wqebbs_of(heads);
    offset = wqebbs_of(heads & hal::lanes_below(head));
  }

  const bool is_last = head == hal::highest_one(heads);
  post_group(queue, together, group, wqebbs, errors,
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
