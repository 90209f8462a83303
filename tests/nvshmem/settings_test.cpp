// NVSHMEM's variables, the teams of real machines, and teams' handles.
#include <doctest/doctest.h>

#include <array>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include <belfry/context.hpp>
#include <belfry/hal/base/error.hpp>
#include <belfry/team.hpp>

#include "src/runtime/error_text.hpp"
#include "src/runtime/teams/machine_teams.hpp"
#include "src/runtime/teams/teams.hpp"
#include "src/settings/nvshmem.hpp"

namespace belfry::test::settings_test {
namespace {

using Variables = std::map<std::string, std::string>;

/// Sets the variables for as long as it lasts.
class Environment {
 public:
  explicit Environment(Variables variables) : variables_(std::move(variables)) {
    for (const auto& [name, value] : variables_) setenv(name.c_str(), value.c_str(), 1);
  }
  ~Environment() {
    for (const auto& [name, value] : variables_) unsetenv(name.c_str());
  }
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;

 private:
  Variables variables_;
};

Settings with(Variables variables) {
  const Environment set(std::move(variables));
  return nvshmem_settings();
}

constexpr std::size_t mib = std::size_t{1} << 20;

TEST_CASE("each of NVSHMEM's variables changes its setting") {
  CHECK(with({}).heap_memory == HeapMemory::gpu);
  CHECK(with({{"NVSHMEM_HEAP_KIND", "SYSMEM"}}).heap_memory == HeapMemory::host);
  CHECK(with({{"NVSHMEM_HEAP_KIND", "VIDMEM"}}).heap_memory == HeapMemory::gpu);
  CHECK(with({{"NVSHMEM_SYMMETRIC_SIZE", "4096"}}).heap_size == 1024 * mib);
  CHECK(with({{"NVSHMEM_SYMMETRIC_SIZE", "1.5G"}}).heap_size == 2048 * mib);
  CHECK(with({{"NVSHMEM_MAX_TEAMS", "128"}}).teams == 128);
  CHECK(with({{"NVSHMEM_DISABLE_P2P", "true"}}).pes_per_node == 1);
  CHECK(with({{"NVSHMEM_DISABLE_P2P", "0"}}).pes_per_node == 0);
  CHECK(with({{"NVSHMEM_REMOTE_TRANSPORT", "none"}}).pes_per_node > 1000);
  CHECK(with({{"NVSHMEM_REMOTE_TRANSPORT", "ibrc"}}).pes_per_node == 0);
  CHECK(with({{"NVSHMEM_HCA_LIST", "=mlx5_0:1,mlx5_2"}}).device == "mlx5_0:1,mlx5_2");
  CHECK(with({{"NVSHMEM_IB_GID_INDEX", "3"}}).gid_index == 3);
  CHECK(!with({{"NVSHMEM_IB_GID_INDEX", "-1"}}).gid_index);
  CHECK(with({{"NVSHMEM_IB_TRAFFIC_CLASS", "106"}}).traffic_class == 106);
  CHECK(with({{"NVSHMEM_IB_SL", "5"}}).service_level == 5);
  CHECK(with({{"NVSHMEM_QP_DEPTH", "3000"}}).queue_depth == 4096);
  CHECK(with({{"NVSHMEM_IBGDA_NUM_RC_PER_PE", "0"}}).transport == Transport::dc);
  CHECK(with({{"NVSHMEM_IBGDA_NUM_RC_PER_PE", "0"}}).queues_per_peer == 1);
  CHECK(with({{"NVSHMEM_IBGDA_NUM_RC_PER_PE", "24"}}).queues_per_peer == 32);
  CHECK(with({{"NVSHMEM_IBGDA_NUM_RC_PER_PE", "128"}}).queues_per_peer == 64);
  CHECK(with({{"NVSHMEM_IBGDA_NIC_HANDLER", "cpu"}}).doorbell_relay);
  CHECK(with({{"NVSHMEM_IBGDA_FORCE_NIC_BUF_MEMTYPE", "hostmem"}}).ring_memory == RingMemory::host);
}

TEST_CASE("Belfry's own variables win, and other APIs ignore NVSHMEM's") {
  CHECK(with({{"NVSHMEM_SYMMETRIC_SIZE", "4G"}, {"BELFRY_HEAP_SIZE", "8M"}}).heap_size == 8 * mib);
  CHECK(with({{"BELFRY_HEAP_MEMORY", "host"}}).heap_memory == HeapMemory::host);
  const Environment set(Variables{{"NVSHMEM_MAX_TEAMS", "128"}});
  CHECK(Settings::from_environment().teams == Settings{}.teams);
}

TEST_CASE("a bad value of NVSHMEM's is refused under its own name") {
  for (const auto& [name, value] : Variables{{"NVSHMEM_SYMMETRIC_SIZE", "lots"},
                                             {"NVSHMEM_HEAP_KIND", "disk"},
                                             {"NVSHMEM_HCA_LIST", "^mlx5_1"},
                                             {"NVSHMEM_IB_SL", "16"}}) {
    const Environment set(Variables{{name, value}});
    CHECK_THROWS_WITH_AS(nvshmem_settings(), doctest::Contains(name.c_str()), Error);
  }
}

/// The first PE, stride and size of the machine's team, and then of the rail's.
std::array<int, 6> teams_of(const std::vector<int>& leaders, int rank) {
  const auto [machine, rail] = MachineTeams::of_leaders(leaders, rank);
  return {machine.members.first, machine.members.stride, machine.members.count,
          rail.members.first,    rail.members.stride,    rail.members.count};
}

TEST_CASE("a machine's PEs form a team whether they are placed in blocks or in turn") {
  CHECK(teams_of({0, 0, 0, 3, 3}, 4) == std::array{3, 1, 2, 1, 3, 2});
  CHECK(teams_of({0, 0, 0, 3, 3}, 2) == std::array{0, 1, 3, 2, 1, 1});
  CHECK(teams_of({0, 1, 0, 1, 0, 1}, 3) == std::array{1, 2, 3, 2, 1, 2});
}

TEST_CASE("a team of unevenly spaced PEs has its true rank and size, and refuses other uses") {
  // Machine 0 has PEs 0, 1, 3 and 6, and the second PEs of the machines are 1, 5 and 7.
  const std::vector leaders{0, 0, 2, 0, 4, 2, 0, 4};
  const auto [machine, rail] = MachineTeams::of_leaders(leaders, 6);
  CHECK(std::array{machine.rank, machine.size, rail.rank, rail.size} == std::array{3, 4, 0, 1});

  const Settings settings;
  std::vector<std::byte> memory(Teams::symmetric_bytes(settings));
  const Teams teams(settings,
                    {.placement = {1, 8}, .machine_teams = MachineTeams::of_leaders(leaders, 1)},
                    memory.data(), {});
  detail::SideState side{};
  side.teams = teams.table(false).data();
  side.team_count = teams.entry_count();
  detail::ContextState state{};
  state.side = &side;
  const Context context({&state, nullptr, 0});
  CHECK(std::array{context.my_pe(Team::machine()), context.n_pes(Team::machine()),
                   context.my_pe(Team::rail()),
                   context.n_pes(Team::rail())} == std::array{1, 4, 0, 3});
  for (const Team team : {Team::machine(), Team::rail()}) {
    // Any other use of a team with no members is this error.
    CHECK(side.teams[team.index()].members.count == 0);
    hal::DeviceError error{};
    error.code = static_cast<std::uint32_t>(detail::ErrorCode::bad_team);
    error.details[0] = team.index();
    CHECK(describe(error, {}).find("not evenly spaced") != std::string::npos);
  }
}

TEST_CASE("the last entry's last generation has a handle") {
  const Team last(Team::predefined + 4095, detail::team_generations - 1);
  CHECK(detail::handle_of(last) > 0);
  CHECK(detail::team_with_handle(detail::handle_of(last)) == last);
}

}  // namespace
}  // namespace belfry::test::settings_test
