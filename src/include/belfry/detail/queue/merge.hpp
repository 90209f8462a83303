// Posting puts of one value each. Neighbouring lanes that write to neighbouring addresses share one
// inline WQE. The first of those lanes, the head, writes the WQE's header segments, and each lane
// writes its own value.
#pragma once

#include <cstdint>

#include <belfry/detail/queue/build.hpp>
#include <belfry/detail/queue/post.hpp>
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
  /// `offset` is in the symmetric heap. Each chunk of the heap has its own rkey, so a put that
  /// starts a chunk cannot join the previous put's WQE.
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
  bool follows = key.follows(earlier, bytes);
  if (follows) follows = lane % (room / bytes) != 0;
  return hal::ballot(together, follows);
}

/// One lane's value, and its place among those of its group.
struct ValueInGroup {
  Destination to{};
  ValueBody body{};
  std::uint32_t offset = 0;  ///< WQEBBs from the group's start to this value's WQE.
  std::uint32_t values = 1;  ///< How many values that WQE carries.
  std::uint32_t index = 0;   ///< This value's place in that WQE.
  bool ends_group = true;

  /// Writes the value, and if the lane is a head, the rest of its WQE.
  BELFRY_INLINE void operator()(const hal::QueuePair& pair, std::uint32_t first) const {
    if (values == 1) {
      build_wqe(pair, first + offset, ends_group, to, body);
      return;
    }
    if (index == 0) {
      build_wqe(pair, first + offset, ends_group, to, SharedBody(values * body.bytes));
    }
    SharedBody::write_value(pair, first + offset, to.vector_segments, index, body);
  }
};

/// Finds the caller's group and the place of the caller's value in it, and gives the group's
/// WQEBBs. If `merges` is set, neighbouring values may share a WQE. The lanes must agree on
/// `merges`.
BELFRY_LONG_INLINE std::uint32_t arrange_values(const SendQueue& queue, Posters& posters,
                                                ValueInGroup& value, bool merges, MergeKey key) {
  const Destination& to = value.to;
  const ValueBody& body = value.body;
  const hal::Lanes together = posters.together;
  const hal::Lanes group = posters.group = group_of(together, queue, /*log2_wqebbs=*/1);
  const std::uint32_t lane = hal::lane_id();
  const hal::Lanes followers =
      merges ? followers_of(together, group, key, body.bytes, to.vector_segments) : 0;

  // If no lanes share a WQE, the group's WQEs are all the same size.
  const std::uint32_t each = wqebbs_for(wqe_segments(to, body));
  std::uint32_t wqebbs = each * hal::count_ones(group);
  value.offset = each * hal::count_ones(group & hal::lanes_below(lane));
  value.ends_group = posters.leads();
  if (followers != 0) {
    const hal::Lanes heads = group & ~followers;
    const std::uint32_t head = hal::highest_one(heads & (hal::lanes_below(lane) << 1 | 1));
    const hal::Lanes after = followers >> head >> 1;
    value.values = 1 + hal::count_ones(after & ~(after + 1));
    value.index = lane - head;
    value.ends_group = heads >> head == 1;
    // A WQE takes 1 to 4 WQEBBs, so `more`, its size minus one, fits in two bits. A ballot of each
    // bit tells every lane the size of every WQE.
    const std::uint32_t more =
        lane == head ? wqebbs_for(wqe_segments(to, SharedBody(value.values * body.bytes))) - 1 : 0;
    const hal::Lanes odd = hal::ballot(together, (more & 1) != 0);
    const hal::Lanes long_ones = hal::ballot(together, (more & 2) != 0);
    const auto wqebbs_of = [&](hal::Lanes lanes) BELFRY_LAMBDA {
      return hal::count_ones(lanes) + hal::count_ones(lanes & odd) +
             2 * hal::count_ones(lanes & long_ones);
    };
    wqebbs = wqebbs_of(heads);
    value.offset = wqebbs_of(heads & hal::lanes_below(head));
  }
  return wqebbs;
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
