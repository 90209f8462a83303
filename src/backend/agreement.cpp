#include "src/backend/agreement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <tuple>
#include <vector>

#include <belfry/hal/base/error.hpp>

#include "src/bootstrap/gather.hpp"
#include "src/runtime/memory/red_zones.hpp"
#include "src/settings/table.hpp"

namespace belfry {
namespace {

static_assert(NicKind::automatic < NicKind::sim && NicKind::sim < NicKind::verbs &&
                  NicKind::verbs < NicKind::mlx5,
              "the least kind is the one that every PE has");

/// For each PE, the first one whose memory it can map.
std::vector<int> host_leaders(std::span<const Standing> all) {
  std::map<std::tuple<decltype(launch::Host::boot), std::uint64_t, std::uint64_t>, int> first;
  std::vector<int> leaders;
  for (const Standing& each : all) {
    const std::tuple host{each.host.boot, each.host.process_namespace, each.host.user};
    leaders.push_back(first.try_emplace(host, leaders.size()).first->second);
  }
  return leaders;
}

/// The first PE that is not on the host of its node's first PE. 0 if there is none.
int first_stray(const std::vector<int>& leaders, int pes_per_node) {
  for (int pe = 0; std::cmp_less(pe, leaders.size()); ++pe) {
    if (leaders[pe] != leaders[pe - pe % pes_per_node]) return pe;
  }
  return 0;
}

/// How many consecutive PEs each host has, though the last may have fewer. 0 if they lie otherwise.
int run_length(const std::vector<int>& leaders) {
  const int length = static_cast<int>(std::ranges::count(leaders, 0));
  for (int pe = 0; std::cmp_less(pe, leaders.size()); ++pe) {
    if (leaders[pe] != pe - pe % length) return 0;
  }
  return length;
}

std::string apart(std::span<const Standing> all, int first, int second) {
  const launch::Host& one = all[first].host;
  const launch::Host& other = all[second].host;
  if (one.boot == other.boot) {
    return fmt::format("PE {} and PE {} are in different containers on {}", first, second,
                       name_of(one));
  }
  return fmt::format("PE {} is on {} and PE {} is on {}", first, name_of(one), second,
                     name_of(other));
}

std::string refusal_of(std::span<const Standing> all, const std::vector<int>& leaders,
                       const Terms& terms) {
  const NicKind asked = all[0].asked;
  for (std::size_t pe = 1; pe < all.size(); ++pe) {
    if (all[pe].asked == asked) continue;
    return fmt::format(
        "PE 0 has BELFRY_NIC={} but PE {} has {}; give every PE the same "
        "(mpirun -x BELFRY_NIC)",
        name_of(asked), pe, name_of(all[pe].asked));
  }
  if (terms.nic == NicKind::automatic) return "";
  const int remote = first_stray(leaders, static_cast<int>(all.size()));
  if (terms.nic == NicKind::sim && remote != 0) {
    return fmt::format(
        "{}, but the simulated NIC needs all PEs on one host; {}", apart(all, 0, remote),
        asked == NicKind::sim ? "unset BELFRY_NIC, or use one host" : "this PE has no other");
  }
  if (const int stray = first_stray(leaders, terms.pes_per_node); stray != 0) {
    return fmt::format(
        "{}, so they cannot share a node of {} PEs; unset BELFRY_PES_PER_NODE, or "
        "place that many consecutive ranks on each host",
        apart(all, stray - stray % terms.pes_per_node, stray), terms.pes_per_node);
  }
  return "";
}

/// Nothing where machines are only simulated: on the simulated NIC by choice, or with no real GPU.
/// Containers of one host share its GPUs.
template <class Report>
std::optional<MachineTeams> real_machine_teams(const std::vector<Report>& all, int rank,
                                               const Settings& settings, bool has_real_gpu) {
  if (!has_real_gpu || settings.nic == NicKind::sim) return std::nullopt;
  std::map<decltype(launch::Host::boot), int> first;
  std::vector<int> leaders;
  leaders.reserve(all.size());
  for (const Report& each : all) {
    leaders.push_back(first.try_emplace(each.host.boot, leaders.size()).first->second);
  }
  return MachineTeams::of_leaders(leaders, rank);
}

}  // namespace

std::optional<MachineTeams> await_gpu_choice(Bootstrap& bootstrap, const Settings& settings,
                                             const hal::GpuCalls* gpu) {
  if (gpu == nullptr || gpu->is_chosen == nullptr) return std::nullopt;
  struct Choice {
    launch::Host host;
    std::uint64_t is_made;
  };
  const std::vector<Choice> all =
      gather(bootstrap, Choice{launch::Host::current(), gpu->is_chosen() ? 1U : 0U});
  // A choice of GPU 0 may not show, but the PEs all run one program.
  if (std::ranges::any_of(all, &Choice::is_made)) return std::nullopt;
  const Placement placement = bootstrap.placement();
  return real_machine_teams(all, placement.rank, settings, !gpu->emulated)
      .value_or(MachineTeams::of_runs(placement, std::max(settings.pes_per_node, 1)));
}

Terms settle(std::span<const Standing> all, int pes_per_node, bool has_real_gpu) {
  const auto weakest = std::ranges::min_element(all, {}, &Standing::best);
  Terms terms{.nic = weakest->best, .weakest = static_cast<int>(weakest - all.begin())};
  const std::vector<int> leaders = host_leaders(all);
  const int size = static_cast<int>(all.size());
  if (pes_per_node != 0) {
    terms.pes_per_node = std::min(pes_per_node, size);
  } else if (terms.nic == NicKind::sim) {
    // A node for each PE exercises WQEs. But a program for real GPUs that did not ask for the
    // simulator wants speed.
    terms.pes_per_node = all[0].asked == NicKind::automatic && has_real_gpu ? size : 1;
  } else if (const int length = run_length(leaders); length != 0) {
    terms.pes_per_node = length;
  } else {
    terms.note =
        "PEs of one host will use the NIC between them, because the hosts do not hold equal runs "
        "of consecutive ranks; place them so (mpirun --map-by ppr:K:node, srun --ntasks-per-node "
        "K)";
  }
  terms.refusal = refusal_of(all, leaders, terms);
  return terms;
}

Agreement agree(Bootstrap& bootstrap, const Settings& settings, const hal::Processor& gpu) {
  NicChoice choice{NicKind::automatic, ""};
  try {
    choice = choose_nic(settings, gpu);
  } catch (const Error& error) {
    choice.reason = error.what();
  }
  const Placement placement = bootstrap.placement();
  const launch::Host host = launch::Host::current();
  const std::vector<Standing> all =
      gather(bootstrap, Standing{host, settings.nic, choice.kind, RedZones::are_checked()});
  const Terms terms = settle(all, settings.pes_per_node, gpu.is_real_gpu());
  const bool speaks = placement.rank == terms.weakest;
  if (terms.nic == NicKind::automatic || !terms.refusal.empty()) {
    if (!speaks) meet_all(bootstrap);
    if (terms.refusal.empty()) throw Error(fmt::format("on {}, {}", name_of(host), choice.reason));
    const bool explains = terms.nic == NicKind::sim && !choice.reason.empty();
    throw Error(terms.refusal + (explains ? " (" + choice.reason + ")" : ""));
  }
  // Containers of one host share its ports.
  const auto local_rank = static_cast<int>(
      std::count_if(all.begin(), all.begin() + placement.rank,
                    [&](const Standing& other) { return other.host.boot == host.boot; }));
  if (choice.kind != terms.nic || (terms.nic != NicKind::sim && local_rank != 0)) {
    Settings agreed = settings;
    if (choice.kind != terms.nic) agreed.nic = terms.nic;
    choice = choose_nic(agreed, gpu, local_rank);
  }
  if (speaks) {
    for (const std::string& line : {choice.reason, terms.note}) {
      if (!line.empty()) fmt::print(stderr, "belfry: {}\n", line);
    }
  }
  return {choice,
          {.placement = placement,
           .pes_per_node = terms.pes_per_node,
           .gpu = gpu,
           .has_red_zones = std::ranges::any_of(all, &Standing::checks_red_zones),
           .machine_teams = real_machine_teams(all, placement.rank, settings, gpu.is_real_gpu())}};
}

}  // namespace belfry
