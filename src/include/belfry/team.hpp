#pragma once

#include <cstddef>

#include <belfry/hal/base/platform.hpp>

namespace belfry {

/// Names an ordered set of PEs, to its members' host threads and kernels alike.
class Team {
 public:
  /// Leaves the handle unset, so that it can be a __shared__ variable.
  Team() = default;
  BELFRY_HD constexpr explicit Team(int index) : index_(index) {}

  BELFRY_HD static constexpr Team invalid() { return Team(-1); }
  BELFRY_HD static constexpr Team world() { return Team(0); }
  /// The PEs of the caller's node, whose heaps its loads and stores reach.
  BELFRY_HD static constexpr Team shared() { return Team(1); }
  static constexpr int predefined = 2;

  [[nodiscard]] BELFRY_HD constexpr int index() const { return index_; }
  [[nodiscard]] BELFRY_HD constexpr bool valid() const { return index_ >= 0; }

  BELFRY_HD friend constexpr bool operator==(Team a, Team b) { return a.index_ == b.index_; }
  BELFRY_HD friend constexpr bool operator!=(Team a, Team b) { return !(a == b); }

 private:
  int index_;
};

/// The caller's two teams in a grid.
struct TeamGrid {
  Team row;
  Team column;
};

/// OpenSHMEM's older way to name the members of a collective, by their numbers in the world. It is
/// for host threads only.
struct ActiveSet {
  static constexpr std::size_t sync_words = 64;

  int first;
  int stride;
  int count;
  /// Symmetric, `sync_words` long, and zero before its first use. Each call leaves it so.
  long* sync;
};

}  // namespace belfry
