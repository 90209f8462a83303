#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <belfry/detail/team_state.hpp>
#include <belfry/settings.hpp>
#include <belfry/team.hpp>

#include "hal/gpu/device_memory.hpp"
#include "src/runtime/topology.hpp"

namespace belfry {

/// The teams of one PE, as its two sides see them. A team has the same entry on all its members,
/// which makes its memory symmetric. Host threads may work on different entries at once.
class Teams {
 public:
  /// The symmetric memory that their collectives need.
  static std::size_t symmetric_bytes(const Settings& settings);

  /// `symmetric` is that much zeroed memory, which belongs to `owner`.
  Teams(const Settings& settings, const Topology& topology, std::byte* symmetric,
        const hal::Processor& owner);

  /// In that side's own memory.
  [[nodiscard]] std::span<const detail::TeamState> table(bool for_kernels) const;

  [[nodiscard]] int entry_count() const { return static_cast<int>(entries_.size()); }
  [[nodiscard]] bool exists(Team team) const { return entry(team).holder == in_use; }

  /// Who keeps an entry from being claimed: nobody, a team, or else the parent with that index.
  static constexpr int vacant = -1;
  static constexpr int in_use = -2;
  /// Sets a vacant entry aside for a split of `parent`. Gives its holder before the call.
  int claim(Team team, Team parent);
  void release(Team team) { entry(team).holder = vacant; }

  /// Gives the new team, in the entry of `claimed`.
  Team define(Team claimed, const detail::PeRange& members) {
    return enter(claimed, detail::Membership::in(members, my_pe_));
  }
  /// This PE must have left the team's last collective, on both sides. It has then had all that
  /// the other members will ever write to the entry, so it need not wait for them.
  void erase(Team team);

  [[nodiscard]] std::atomic<int>& contexts(Team team) { return entry(team).contexts; }

 private:
  struct Table {
    detail::TeamMemory* memory;
    hal::DeviceArray<detail::TeamState> states;
    hal::DeviceArray<std::uint64_t> phases;
  };

  struct Entry {
    std::atomic<int> holder{vacant};
    std::atomic<int> contexts{0};
    std::uint32_t generation = 0;  ///< Only its holder touches it.
  };

  Team enter(Team claimed, const detail::Membership& membership);

  [[nodiscard]] Entry& entry(Team team) { return entries_.at(team.index()); }
  [[nodiscard]] const Entry& entry(Team team) const { return entries_.at(team.index()); }

  int my_pe_;
  hal::Processor owner_;
  std::vector<Entry> entries_;
  std::vector<Table> tables_;  ///< The host's, then the kernels' if there are any.
};

}  // namespace belfry
