// The state that the posters of one queue share. Lanes that post together form a group. Groups are
// numbered by ticket in the order of their slots, and only a group's last WQE is signalled, so the
// CQE of the group with ticket t is CQE number t.
#pragma once

#include <cstdint>

#include <belfry/hal/platform.hpp>
#include <belfry/hal/queue_pair.hpp>

namespace belfry::detail {

/// A border between two groups: the slots before it (modulo 2^40) above the groups before it
/// (modulo 2^23). Both are in one word so that one atomic add reserves both.
class Position {
 public:
  static constexpr unsigned slot_shift = 24;
  /// The bit between the two counts. In `reserved` it catches the ticket's carry; in a cell it
  /// marks the baton.
  static constexpr std::uint64_t spare_bit = std::uint64_t{1} << (slot_shift - 1);
  static constexpr std::uint32_t ticket_mask = spare_bit - 1;

  BELFRY_HD constexpr explicit Position(std::uint64_t word) : bits_(word & ~spare_bit) {}
  BELFRY_HD constexpr Position(std::uint64_t slots, std::uint64_t groups)
      : bits_(slots << slot_shift | (groups & ticket_mask)) {}

  /// What a group of `slots` adds to a position.
  BELFRY_HD static constexpr std::uint64_t step(std::uint32_t slots) {
    return std::uint64_t{slots} << slot_shift | 1;
  }

  [[nodiscard]] BELFRY_HD constexpr std::uint64_t bits() const { return bits_; }
  [[nodiscard]] BELFRY_HD constexpr std::uint64_t baton() const { return bits_ | spare_bit; }
  /// The low 32 bits of the count, which is all that the ring and the NIC need.
  [[nodiscard]] BELFRY_HD constexpr std::uint32_t slot() const {
    return static_cast<std::uint32_t>(bits_ >> slot_shift);
  }
  /// That of the group which starts here.
  [[nodiscard]] BELFRY_HD constexpr std::uint32_t ticket() const {
    return static_cast<std::uint32_t>(bits_) & ticket_mask;
  }
  [[nodiscard]] BELFRY_HD constexpr Position after_group(std::uint32_t slots) const {
    return Position(bits_ + step(slots));
  }
  [[nodiscard]] BELFRY_HD constexpr bool ends_group(std::uint32_t group) const {
    return ticket() == ((group + 1) & ticket_mask);
  }
  [[nodiscard]] BELFRY_HD constexpr bool is_after(Position other) const {
    return static_cast<std::int64_t>(bits_ - other.bits_) > 0;
  }
  [[nodiscard]] BELFRY_HD constexpr std::uint32_t groups_since(Position earlier) const {
    return (ticket() - earlier.ticket()) & ticket_mask;
  }

 private:
  std::uint64_t bits_;
};

/// In the posters' own memory, since they use atomics on it. The NIC never sees it.
struct QueueCursors {
  /// The Position that the next group starts at. Every group's leader adds to it.
  alignas(128) std::uint64_t reserved;
  /// The Position up to which the NIC is known to have finished. Whoever reads a CQE raises it.
  alignas(128) std::uint64_t completed;
  /// How many operations have been posted that a later one could overtake, and how many of those a
  /// fence has waited for.
  std::uint64_t overtakable;
  std::uint64_t fenced;
  /// Counted by the baton's holder, if the queue counts at all.
  std::uint64_t doorbells;
};

/// Aligned so that a GPU loads it in a few wide pieces.
struct alignas(16) SendQueue {
  hal::QueuePair pair;
  QueueCursors* cursors;
  /// One for each ticket of two laps: the Position at which that group ends, once its WQEs are
  /// written. The cell of one unfinished group may hold the baton instead.
  /// With only one lap, the baton could replace a Position that a poller has yet to read.
  std::uint64_t* cells;
  bool counts_doorbells;

  [[nodiscard]] BELFRY_HD std::uint64_t* cell(std::uint32_t ticket) const {
    return cells + (ticket & (2 * pair.depth - 1));
  }
};

}  // namespace belfry::detail
