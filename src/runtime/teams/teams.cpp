#include "src/runtime/teams/teams.hpp"

#include <algorithm>

namespace belfry {
namespace {

std::size_t capacity(const Settings& settings) { return Team::predefined + settings.teams; }

}  // namespace

std::size_t Teams::symmetric_bytes(const Settings& settings) {
  return 2 * capacity(settings) * sizeof(detail::TeamMemory);
}

Teams::Teams(const Settings& settings, const Topology& topology, std::byte* symmetric,
             const hal::Processor& owner)
    : my_pe_(topology.placement.rank), owner_(owner), entries_(capacity(settings)) {
  const std::size_t count = entries_.size();
  auto* memory = reinterpret_cast<detail::TeamMemory*>(symmetric);
  tables_.push_back({memory, {{}, count}, {{}, count}});
  if (topology.gpu.calls != nullptr) {
    tables_.push_back({memory + count, {topology.gpu, count}, {topology.gpu, count}});
  }
  const int size = topology.placement.size;
  const int node_start = my_pe_ / topology.pes_per_node * topology.pes_per_node;
  define(Team::world(), {0, 1, size});
  define(Team::shared(), {node_start, 1, std::min(topology.pes_per_node, size - node_start)});
  const MachineTeams machine = topology.machine_teams.value_or(
      MachineTeams::of_runs(topology.placement, topology.pes_per_node));
  enter(Team::machine(), machine.machine);
  enter(Team::rail(), machine.rail);
}

std::span<const detail::TeamState> Teams::table(bool for_kernels) const {
  const Table& table = tables_.at(for_kernels ? 1 : 0);
  return {table.states.data(), table.states.size()};
}

int Teams::claim(Team team, Team parent) {
  int holder = vacant;
  entry(team).holder.compare_exchange_strong(holder, parent.index());
  return holder;
}

Team Teams::enter(Team claimed, const detail::Membership& membership) {
  const Team team(claimed.index(), entry(claimed).generation++ % detail::team_generations);
  const auto index = static_cast<std::size_t>(team.index());
  for (Table& table : tables_) {
    table.states.write(index, {.members = membership.members,
                               .my_rank = membership.rank,
                               .size = membership.size,
                               .generation = team.generation(),
                               .memory = table.memory + index,
                               .phases = table.phases.data() + index});
  }
  entry(team).holder = in_use;
  return team;
}

void Teams::erase(Team team) {
  const auto index = static_cast<std::size_t>(team.index());
  for (Table& table : tables_) {
    table.states.write(index, detail::TeamState{});
    table.phases.write(index, 0);
    hal::clear_with(owner_, table.memory[index].flags, sizeof(detail::TeamMemory::flags));
  }
  contexts(team) = 0;
  release(team);
}

}  // namespace belfry
