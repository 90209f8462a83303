#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/hal/platform.hpp>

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

/// What one side of a PE knows of one of its teams.
struct TeamState {
  PeRange members;  ///< It has none while the team does not exist.
  int my_rank;
  /// Symmetric: a word for each round of a barrier, for even and for odd barriers.
  std::uint64_t* arrivals;
  /// In this side's memory: the barriers that this PE has entered.
  std::uint64_t* barriers;

  static constexpr int max_rounds = 32;
  static constexpr std::size_t arrival_words = std::size_t{2} * max_rounds;
};

}  // namespace belfry::detail
