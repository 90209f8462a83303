#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/hal/base/platform.hpp>

namespace belfry::detail {

/// PEs in arithmetic progression, by their numbers in the world.
struct PeRange {
  int first;
  int stride;
  int count;

  [[nodiscard]] BELFRY_HD int at(int rank) const { return first + rank * stride; }
  /// -1 if it is not among them.
  [[nodiscard]] BELFRY_HD int rank_of(int pe) const {
    if (pe == first) return 0;
    if (stride == 0 || (pe - first) % stride != 0) return -1;
    const int rank = (pe - first) / stride;
    return rank > 0 && rank < count ? rank : -1;
  }
};

/// A team as one of its PEs sees it.
struct Membership {
  /// Empty if the PEs are not evenly spaced, which only Team::machine() and Team::rail() allow.
  PeRange members;
  int rank;
  int size;

  static Membership in(const PeRange& range, int pe) {
    return {range, range.rank_of(pe), range.count};
  }
};

/// The symmetric memory of one team on one side. Its collectives run in numbered phases, and no PE
/// leaves a phase before all have entered it. So a PE is never two phases ahead of another, and
/// with a set of flags and an inbox for even and for odd phases, no write ever races an older one.
struct TeamMemory {
  static constexpr int max_rounds = 32;
  static constexpr std::size_t inbox_bytes = 4096;
  static constexpr std::size_t work_bytes = 4096;
  static constexpr std::size_t alignment = 64;

  /// For each round of a phase: the number of the last phase in which a partner sent it.
  std::uint64_t flags[2][max_rounds];
  alignas(alignment) std::byte inboxes[2][inbox_bytes];
  /// No other PE touches it. It is here so that the NIC can.
  std::byte work[work_bytes];
};

/// What one side of a PE knows of one of its teams.
struct TeamState {
  /// It has none while the team does not exist, or if its PEs are not evenly spaced.
  PeRange members;
  int my_rank;
  int size;
  std::uint32_t generation;  ///< See Team.
  TeamMemory* memory;
  /// In this side's memory: the phases that this PE has entered.
  std::uint64_t* phases;
};

}  // namespace belfry::detail
