// The state that the posters of one queue share. docs/architecture.md has a picture.
//
//   WQEBB            one 64-byte block of the ring. A WQE takes one or more.
//   group            the lanes of a wave that post to this queue together.
//   leader           the highest lane of a group.
//   ticket           a group's number. Groups take tickets and WQEBBs in the same order.
//   end word         group_ends[t]. Holds group t's end Position once its WQEs are written.
//   finished group   one whose end word holds its end. The NIC may not have seen its WQEs yet.
//   doorbell token   the right to ring. Its value is the Position to ring from. Each queue has
//                    one, which is either held by a leader or lying in an end word.
//   holder           the leader that has the doorbell token.
//
// Only a group's last WQE is signalled, so the group with ticket t gets CQE number t.
#pragma once

#include <cstdint>

#include <belfry/hal/base/platform.hpp>
#include <belfry/hal/nic/queue_pair.hpp>

namespace belfry::detail {

/// A border between two groups. The high 40 bits count the WQEBBs before it, and the low 23 bits
/// count the groups before it. Both counts are in one word so that one atomic add reserves both.
class Position {
 public:
  static constexpr unsigned wqebb_shift = 24;
  /// The bit between the two counts. In `reserved` it catches the carry when the ticket wraps. In
  /// an end word it marks the doorbell token, and in a Claim it means blocked.
  static constexpr std::uint64_t spare_bit = std::uint64_t{1} << (wqebb_shift - 1);
  static constexpr std::uint32_t ticket_mask = spare_bit - 1;

  BELFRY_HD constexpr explicit Position(std::uint64_t word) : bits_(word & ~spare_bit) {}
  BELFRY_HD constexpr Position(std::uint64_t wqebbs, std::uint64_t groups)
      : bits_(wqebbs << wqebb_shift | (groups & ticket_mask)) {}

  /// What a group of `wqebbs` WQEBBs adds to a Position.
  BELFRY_HD static constexpr std::uint64_t step(std::uint32_t wqebbs) {
    return std::uint64_t{wqebbs} << wqebb_shift | 1;
  }

  [[nodiscard]] BELFRY_HD constexpr std::uint64_t bits() const { return bits_; }
  [[nodiscard]] BELFRY_HD constexpr std::uint64_t doorbell_token() const {
    return bits_ | spare_bit;
  }
  /// The low 32 bits of the count of WQEBBs, which is all that the ring and the NIC need.
  [[nodiscard]] BELFRY_HD constexpr std::uint32_t wqebb() const {
    return static_cast<std::uint32_t>(bits_ >> wqebb_shift);
  }
  /// The ticket of the group that starts at this position.
  [[nodiscard]] BELFRY_HD constexpr std::uint32_t ticket() const {
    return static_cast<std::uint32_t>(bits_) & ticket_mask;
  }
  [[nodiscard]] BELFRY_HD constexpr Position after_group(std::uint32_t wqebbs) const {
    return Position(bits_ + step(wqebbs));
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

/// What a holder records once it has rung and has left the doorbell token in an end word: the
/// position that it rang for, and its thread block's block_id().
class Handover {
 public:
  /// Stands for a host thread, and for any block whose number does not fit.
  static constexpr std::uint32_t unknown_block = 0;

  BELFRY_HD constexpr explicit Handover(std::uint64_t word) : bits_(word) {}
  BELFRY_HD constexpr Handover(Position rung, std::uint32_t block)
      : bits_(std::uint64_t{block} << 32 | rung.wqebb()) {}

  [[nodiscard]] BELFRY_HD constexpr std::uint64_t bits() const { return bits_; }
  [[nodiscard]] BELFRY_HD constexpr bool is_at(Position position) const {
    return static_cast<std::uint32_t>(bits_) == position.wqebb();
  }
  [[nodiscard]] BELFRY_HD constexpr bool is_from(std::uint32_t block) const {
    return block != unknown_block && bits_ >> 32 == block;
  }

 private:
  std::uint64_t bits_;
};

/// A queue's counters. Posters update them with atomics, so the counters are in GPU memory for
/// kernels and in host memory for host threads. The NIC never sees them.
struct QueueCursors {
  /// The Position that the next group starts at. Every group's leader adds to it.
  alignas(128) std::uint64_t reserved;
  /// Every WQE before this Position is known to be complete. Whoever reads a CQE raises it.
  alignas(128) std::uint64_t completed;
  /// The last holder's Handover.
  std::uint64_t handover;
  /// Used only with `--queue-order`. `fence` then waits only if a later operation could overtake an
  /// earlier one, such as an atomic. `overtakable` counts such earlier operations, and `fenced`
  /// counts those that a `fence` has waited for.
  std::uint64_t overtakable;
  std::uint64_t fenced;
  /// The doorbells rung so far. The token's holder adds to it if `counts_doorbells` is set.
  std::uint64_t doorbells;
};

/// The part of a SendQueue that the short path loads first, to reserve WQEBBs.
struct alignas(16) QueueHead {
  QueueCursors* cursors;
  /// Null unless the queue has an owner. `lock_bit` is this queue's lock in that word.
  std::uint32_t* owner_locks;
  /// The end words: 2 * depth of them, indexed by ticket. If there were only `depth` words, the
  /// doorbell token could overwrite a Position that poll() has yet to read.
  std::uint64_t* group_ends;
  std::uint32_t lock_bit;
  bool counts_doorbells;
  bool releases_in_gpu;  ///< The queue pair's `nic_scope` is Scope::device.

  [[nodiscard]] BELFRY_HD bool owned() const { return owner_locks != nullptr; }
};

struct SendQueue : QueueHead {
  hal::QueuePair pair;

  [[nodiscard]] BELFRY_HD std::uint64_t* group_end(std::uint32_t ticket) const {
    return group_ends + (ticket & (2 * pair.depth - 1));
  }
};

/// The result of a leader's attempt to reserve: the group's start, and whether the group is
/// blocked.
class Claim {
 public:
  BELFRY_HD constexpr explicit Claim(std::uint64_t word) : bits_(word) {}
  BELFRY_HD constexpr Claim(Position start, bool blocked)
      : bits_(start.bits() | (blocked ? Position::spare_bit : 0)) {}

  [[nodiscard]] BELFRY_HD constexpr std::uint64_t bits() const { return bits_; }
  [[nodiscard]] BELFRY_HD constexpr Position start() const { return Position(bits_); }
  /// The group must not write its WQEs yet: the ring lacks space, or an owned queue's lock is
  /// taken. On an owned queue a blocked claim has reserved nothing.
  [[nodiscard]] BELFRY_HD constexpr bool blocked() const {
    return (bits_ & Position::spare_bit) != 0;
  }

 private:
  std::uint64_t bits_;
};

}  // namespace belfry::detail
