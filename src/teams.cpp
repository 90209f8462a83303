#include "src/teams.hpp"

#include <algorithm>

namespace belfry {
namespace {

constexpr std::size_t bytes_each = detail::TeamState::arrival_words * sizeof(std::uint64_t);

std::size_t slots(const Settings& settings) { return Team::predefined + settings.teams; }

}  // namespace

std::size_t Teams::symmetric_bytes(const Settings& settings) {
  return 2 * slots(settings) * bytes_each;
}

Teams::Teams(const Settings& settings, const Topology& topology, std::byte* symmetric,
             const hal::Processor& owner)
    : my_pe_(topology.placement.rank), owner_(owner) {
  const std::size_t count = slots(settings);
  tables_.push_back({symmetric, {{}, count}, {{}, count}});
  if (topology.gpu.calls != nullptr) {
    tables_.push_back(
        {symmetric + count * bytes_each, {topology.gpu, count}, {topology.gpu, count}});
  }
  const int size = topology.placement.size;
  const int node_start = my_pe_ / topology.pes_per_node * topology.pes_per_node;
  define(Team::world(), {0, 1, size});
  define(Team::shared(), {node_start, 1, std::min(topology.pes_per_node, size - node_start)});
}

std::span<const detail::TeamState> Teams::table(bool for_kernels) const {
  const Table& table = tables_.at(for_kernels ? 1 : 0);
  return {table.states.data(), table.states.size()};
}

void Teams::define(Team team, const detail::PeRange& members) {
  const auto index = static_cast<std::size_t>(team.index());
  for (Table& table : tables_) {
    table.states.write(
        index, {.members = members,
                .my_rank = members.rank_of(my_pe_),
                .arrivals = reinterpret_cast<std::uint64_t*>(table.symmetric + index * bytes_each),
                .barriers = table.barriers.data() + index});
  }
}

}  // namespace belfry
