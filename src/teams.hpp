#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <belfry/detail/team_state.hpp>
#include <belfry/settings.hpp>
#include <belfry/team.hpp>

#include "hal/memory.hpp"
#include "src/topology.hpp"

namespace belfry {

/// The teams of one PE, as its two sides see them.
class Teams {
 public:
  /// The symmetric memory that their collectives need.
  static std::size_t symmetric_bytes(const Settings& settings);

  /// `symmetric` is that much zeroed memory, which belongs to `owner`.
  Teams(const Settings& settings, const Topology& topology, std::byte* symmetric,
        const hal::Processor& owner);

  /// In that side's own memory.
  [[nodiscard]] std::span<const detail::TeamState> table(bool for_kernels) const;

 private:
  struct Table {
    std::byte* symmetric;
    hal::DeviceArray<detail::TeamState> states;
    hal::DeviceArray<std::uint64_t> barriers;
  };

  void define(Team team, const detail::PeRange& members);

  int my_pe_;
  hal::Processor owner_;
  std::vector<Table> tables_;  ///< The host's, then the kernels' if there are any.
};

}  // namespace belfry
