// Making and destroying teams. The PEs of the parent agree on entries by reductions over the
// parent: one finds those that every new member has free, and a second that all could claim them.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <optional>
#include <span>
#include <vector>

#include <belfry/collectives.hpp>
#include <belfry/host_runtime.hpp>

#include "src/runtime/pe.hpp"

namespace belfry {
namespace {

using detail::PeRange;

/// The first word is 1 if the ranks were in range. Then comes a bit for each entry that is free.
using Offer = std::vector<std::uint64_t>;

const detail::ContextState& host_context(const detail::Pe& pe) {
  return Context(pe.default_context()).state();
}

/// Faults unless the team exists.
const detail::TeamState& state_of(const detail::Pe& pe, Team team) {
  return detail::team_state(*host_context(pe).side, team);
}

bool is_within(const PeRange& ranks, int size) {
  const std::int64_t last = ranks.first + (std::int64_t{ranks.count} - 1) * ranks.stride;
  return ranks.count >= 1 && ranks.first >= 0 && ranks.first < size && last >= 0 && last < size &&
         (ranks.stride != 0 || ranks.count == 1);
}

/// Stands for one PE's place in one team.
std::uint64_t seat_code(const PeRange& members, int rank) {
  std::uint64_t code = 0;
  for (const int part : {members.first, members.stride, members.count, rank}) {
    code = (code + static_cast<std::uint32_t>(part) + 1) * 0x9e3779b97f4a7c15;
    code ^= code >> 29;
  }
  return code;
}

/// One call that splits a parent, on one of its PEs.
class Split {
 public:
  Split(detail::Pe& pe, Team parent)
      : pe_(&pe), parent_(parent), collective_(detail::collective_of(host_context(pe), parent)) {}

  [[nodiscard]] int rank() const { return collective_.rank; }
  [[nodiscard]] int size() const { return collective_.size(); }

  /// Makes a team of each range of the parent's ranks, or none at all. Other PEs may ask for other
  /// ranges, so long as the members of each agree.
  std::optional<std::vector<Team>> make(const std::vector<PeRange>& ranges) {
    const bool in_range =
        std::ranges::all_of(ranges, [&](const PeRange& ranks) { return is_within(ranks, size()); });
    const bool joins = in_range && std::ranges::any_of(ranges, [&](const PeRange& ranks) {
                         return ranks.rank_of(rank()) >= 0;
                       });
    for (;;) {
      Offer common = offer(in_range, joins);
      combine<op::And>(common);
      if (common[0] == 0) return std::nullopt;
      std::vector<Team> teams = pick(common, ranges.size());
      if (teams.size() < ranges.size()) return refuse(ranges.size(), teams.size());
      if (!joins) std::ranges::fill(teams, Team::invalid());
      if (!claim_everywhere(teams, ranges)) continue;
      for (std::size_t i = 0; joins && i < teams.size(); ++i) {
        teams[i] = pe_->teams().define(teams[i], in_world(ranges[i]));
      }
      return teams;
    }
  }

 private:
  template <class Op>
  void combine(std::span<std::uint64_t> words) {
    const std::span<std::byte> bytes = std::as_writable_bytes(words);
    const std::size_t most = detail::doubling_bytes(collective_);
    for (std::size_t done = 0; done < bytes.size(); done += most) {
      const std::size_t piece = std::min(most, bytes.size() - done);
      const std::byte* result = detail::reduce_by_doubling<detail::Thread>(
          collective_, detail::arithmetic_of<std::uint64_t, Op>(), &bytes[done], piece);
      detail::copy_here<detail::Thread>(collective_, &bytes[done], result, piece);
    }
  }

  /// An entry that another split has only claimed is offered, as that split may yet give it up.
  [[nodiscard]] Offer offer(bool in_range, bool joins) const {
    const Teams& teams = pe_->teams();
    Offer words(1 + (teams.entry_count() + 63) / 64);
    words[0] = in_range ? 1 : 0;
    for (int entry = Team::predefined; entry < teams.entry_count(); ++entry) {
      if (!joins || !teams.exists(Team(entry)))
        words[1 + entry / 64] |= std::uint64_t{1} << entry % 64;
    }
    return words;
  }

  static std::vector<Team> pick(const Offer& common, std::size_t wanted) {
    std::vector<Team> teams;
    for (std::size_t word = 1; word < common.size(); ++word) {
      for (std::uint64_t bits = common[word]; bits != 0 && teams.size() < wanted;
           bits &= bits - 1) {
        teams.emplace_back(static_cast<int>(word - 1) * 64 + std::countr_zero(bits));
      }
    }
    return teams;
  }

  [[nodiscard]] std::nullopt_t refuse(std::size_t wanted, std::size_t free) const {
    if (rank() == 0) {
      fmt::print(stderr,
                 "belfry: PE {}: a split needs room for {} more {}, but its members have {} of {} "
                 "free in common; destroy a team or raise --teams (BELFRY_TEAMS)\n",
                 pe_->placement().rank, wanted, wanted == 1 ? "team" : "teams", free,
                 pe_->settings().teams);
    }
    return std::nullopt;
  }

  /// Of two splits that want one entry, that of the lower parent waits and the other backs off. So
  /// none wait in a circle, and one gets through.
  [[nodiscard]] bool claim(Team team) const {
    int holder = Teams::vacant;
    hal::spin_until(collective_.side().errors, [&] {
      holder = pe_->teams().claim(team, parent_);
      return holder < parent_.index();
    });
    return holder == Teams::vacant;
  }

  bool claim_everywhere(const std::vector<Team>& teams, const std::vector<PeRange>& ranges) {
    std::vector<Team> claimed;
    std::uint64_t refusals = 0;
    std::uint64_t balance = 0;
    for (std::size_t i = 0; i < teams.size() && teams[i].valid(); ++i) {
      if (claim(teams[i])) {
        claimed.push_back(teams[i]);
      } else {
        ++refusals;
      }
      // Each member takes its own seat and expects the next one taken, so these cancel out.
      const PeRange members = in_world(ranges[i]);
      const int seat = ranges[i].rank_of(rank());
      balance += seat_code(members, seat) - seat_code(members, (seat + 1) % members.count);
    }
    std::array totals{refusals, balance};
    combine<op::Sum>(totals);
    if (totals[1] != 0) {
      pe_->fail("the PEs of a split disagree about a team's members; give them the same arguments");
    }
    if (totals[0] == 0) return true;
    for (const Team team : claimed) pe_->teams().release(team);
    return false;
  }

  [[nodiscard]] PeRange in_world(const PeRange& ranks) const {
    const PeRange& parent = collective_.members;
    return {parent.at(ranks.first), ranks.count == 1 ? 1 : ranks.stride * parent.stride,
            ranks.count};
  }

  detail::Pe* pe_;
  Team parent_;
  detail::Collective collective_;
};

}  // namespace

std::optional<Team> HostRuntime::split_strided(Team parent, int start, int stride, int size) {
  if (!parent.valid()) return std::nullopt;
  const hal::Announced call = pe_->announce(detail::CollectiveKind::split, parent);
  const auto teams = Split(*pe_, parent).make({{start, stride, size}});
  if (!teams) return std::nullopt;
  return teams->front();
}

std::optional<TeamGrid> HostRuntime::split_2d(Team parent, int width) {
  if (!parent.valid()) return std::nullopt;
  const hal::Announced call = pe_->announce(detail::CollectiveKind::split, parent);
  Split split(*pe_, parent);
  const int size = split.size();
  // A width below 1 gives ranges without members, which fail on every PE.
  PeRange row{};
  PeRange column{};
  if (width >= 1) {
    width = std::min(width, size);
    const int x = split.rank() % width;
    row = {split.rank() - x, 1, std::min(width, size - (split.rank() - x))};
    column = {x, width, (size - x - 1) / width + 1};
  }
  const auto teams = split.make({row, column});
  if (!teams) return std::nullopt;
  return TeamGrid{teams->front(), teams->back()};
}

void HostRuntime::destroy(Team team) {
  if (team.index() < Team::predefined) return;
  state_of(*pe_, team);
  const detail::SideState& side = *host_context(*pe_).side;
  for (std::uint32_t i = 0; i < side.shareable.count; ++i) {
    // Other threads may be creating and destroying contexts, but only on other teams.
    const detail::ContextState& context = side.shareable.first[i];
    if (hal::load_acquire<hal::Scope::device>(side.shareable.taken + i) ==
        detail::taken_for(team)) {
      Context({&context, nullptr, context.serial}).destroy();
    }
  }
  pe_->teams().erase(team);
}

void HostRuntime::set_team_contexts(Team team, int contexts) {
  state_of(*pe_, team);
  pe_->teams().contexts(team) = contexts;
}

int HostRuntime::team_contexts(Team team) const {
  state_of(*pe_, team);
  return pe_->teams().contexts(team);
}

}  // namespace belfry
