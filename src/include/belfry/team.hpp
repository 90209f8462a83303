#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/hal/base/platform.hpp>

namespace belfry {

/// Names an ordered set of PEs, to its members' host threads and kernels alike.
class Team {
 public:
  /// Leaves the handle unset, so that it can be a __shared__ variable.
  Team() = default;
  BELFRY_HD constexpr explicit Team(int index, std::uint32_t generation = 0)
      : index_(index), generation_(generation) {}

  BELFRY_HD static constexpr Team invalid() { return Team(-1); }
  BELFRY_HD static constexpr Team world() { return Team(0); }
  /// The PEs of the caller's node, whose heaps its loads and stores reach.
  BELFRY_HD static constexpr Team shared() { return Team(1); }
  /// The PEs of the caller's machine, which share out its GPUs. A simulated node is a machine.
  BELFRY_HD static constexpr Team machine() { return Team(2); }
  /// The PEs that have the caller's rank in their own machine's team.
  BELFRY_HD static constexpr Team rail() { return Team(3); }
  static constexpr int predefined = 4;

  [[nodiscard]] BELFRY_HD constexpr int index() const { return index_; }
  /// How many teams had its index on this PE before it.
  [[nodiscard]] BELFRY_HD constexpr std::uint32_t generation() const { return generation_; }
  [[nodiscard]] BELFRY_HD constexpr bool valid() const { return index_ >= 0; }

  BELFRY_HD friend constexpr bool operator==(Team a, Team b) {
    return a.index_ == b.index_ && a.generation_ == b.generation_;
  }
  BELFRY_HD friend constexpr bool operator!=(Team a, Team b) { return !(a == b); }

 private:
  int index_;
  std::uint32_t generation_;
};

namespace detail {

/// A team as the one word that OpenSHMEM and rocSHMEM have for it. The invalid team is 0.
BELFRY_HD constexpr std::uint64_t word_of(Team team) {
  return std::uint64_t{team.generation()} << 32 | (static_cast<std::uint32_t>(team.index()) + 1);
}
BELFRY_HD constexpr Team team_in(std::uint64_t word) {
  return Team(static_cast<int>(static_cast<std::uint32_t>(word) - 1),
              static_cast<std::uint32_t>(word >> 32));
}

// A team as the 32-bit handle that NVSHMEM has for it. A predefined team's is its index.
constexpr int team_index_bits = 13;
/// Generations wrap at this, so that every team has a handle.
constexpr std::uint32_t team_generations = 1U << (31 - team_index_bits);

BELFRY_HD constexpr std::int32_t handle_of(Team team) {
  if (!team.valid()) return -1;
  return static_cast<std::int32_t>(team.generation() << team_index_bits) + team.index();
}
BELFRY_HD constexpr Team team_with_handle(std::int32_t handle) {
  if (handle < 0) return Team::invalid();
  return Team(handle % (1 << team_index_bits),
              static_cast<std::uint32_t>(handle) >> team_index_bits);
}

}  // namespace detail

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
