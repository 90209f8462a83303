#include "sim/check/races.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <ranges>

namespace belfry::sim::check {
namespace {

using AccessKind = Access::Kind;
using Accesses = Shadow::Accesses;

/// With more than these that nothing orders, the older half become digests.
constexpr std::size_t most_accesses = 64;
/// How many of the latest are searched for one that a new access can join or replace.
constexpr std::size_t latest_few = 6;

/// The epoch of one of the action's threads for which `knows` gives that answer.
std::optional<Epoch> find_maker(const Action& action, const Thread& thread, bool knows) {
  const Epoch& epoch = action.epoch;
  const std::uint64_t lanes = action.lanes();
  if (std::popcount(lanes) <= 1)
    return thread.knows(epoch) == knows ? std::optional(epoch) : std::nullopt;
  if (thread.clock.covers({epoch.id.of_wave(), epoch.time}))
    return knows ? std::optional(epoch) : std::nullopt;
  for (std::uint64_t rest = lanes; rest != 0; rest &= rest - 1) {
    const Epoch one{epoch.id.of_lane(std::countr_zero(rest)), epoch.time};
    if (thread.knows(one) == knows) return one;
  }
  return std::nullopt;
}

/// The epoch of a thread whose part in `earlier` is not ordered before `later`.
std::optional<Epoch> find_unordered(const Access& earlier, const Thread& thread,
                                    const Access& later) {
  if (!earlier.pending) return find_maker(*earlier.action, thread, /*knows=*/false);
  const Operation& first = *earlier.operation();
  const bool both_remote = earlier.kind != AccessKind::buffer && later.kind != AccessKind::buffer &&
                           later.operation() != nullptr;
  if (first.is_complete_for(thread.clock) || (both_remote && first.is_ahead_of(*later.operation())))
    return std::nullopt;
  return first.epoch;
}

/// Even a relaxed load orders its own word. Gives how many of the accesses come before a flag's
/// write that was seen by a load which the thread knows of.
std::size_t count_seen(const Accesses& accesses, const Thread& thread) {
  std::size_t count = accesses.size();
  while (count != 0 && !(accesses[count - 1].observes() &&
                         find_maker(*accesses[count - 1].action, thread, /*knows=*/true)))
    --count;
  if (count != 0) --count;
  while (count != 0 && !accesses[count - 1].is_seen &&
         !(accesses[count - 1].is_flag() && accesses[count - 1].writes))
    --count;
  return count;
}

bool is_programs_own(const Access& access) {
  return access.kind == AccessKind::plain || access.kind == AccessKind::release || access.is_flag();
}

/// Whether all that conflicts with `earlier` also conflicts with `later`.
bool replaces(const Access& later, const Access& earlier) {
  if (later.writes && later.kind != AccessKind::atomic && !later.is_flag()) return true;
  return later.kind == earlier.kind && later.atomicity == earlier.atomicity &&
         later.scope == earlier.scope && later.writes >= earlier.writes;
}

/// Adds the lane to an access that others of its wave made in the same way.
bool join_wave(Accesses& accesses, const Access& access) {
  const Action& own = *access.action;
  if (own.is_operation || own.lanes() == 0) return false;
  for (Access& other : accesses | std::views::reverse | std::views::take(latest_few)) {
    Action& theirs = *other.action;
    if (other.is_like(access) && !theirs.is_operation && theirs.site == own.site &&
        theirs.epoch.time == own.epoch.time &&
        theirs.epoch.id.of_wave() == own.epoch.id.of_wave()) {
      if (theirs.references == 1) {
        theirs.bits |= own.bits;
      } else {
        other.action = new Action(theirs.site, theirs.epoch, theirs.bits | own.bits);
      }
      return true;
    }
    // A load must stay after the writes that it saw, and before the others.
    if (other.writes || access.writes) return false;
  }
  return false;
}

/// The accesses of lanes are over when their kernel is. Nothing is known of when operations are.
Access digest_of(const Access& access) {
  if (access.is_digest) return access;
  Epoch end = access.action->epoch;
  if (end.id.in_kernel()) end = {{end.id.owner}, end.id.kernel + 1U};
  Access digest = access;
  digest.action = new Action(0, access.pending ? Epoch{{}, 1} : end, 0);
  digest.pending = digest.is_seen = false;
  digest.is_digest = true;
  return digest;
}

void make_room(Accesses& accesses, const Thread& thread, const Access& later) {
  std::erase_if(accesses, [&](const Access& earlier) {
    return replaces(later, earlier) && !find_unordered(earlier, thread, later);
  });
  if (accesses.size() < most_accesses * 3 / 4) return;
  const std::span older = std::span(accesses).first(accesses.size() / 2);
  Accesses kept;
  for (const Access& access : older) {
    // The one write that many threads read is not what fills the list.
    constexpr std::ptrdiff_t few = 2;
    if (!access.is_digest && !replaces(later, access) &&
        std::ranges::count_if(older, [&](const Access& other) { return other.is_like(access); }) <=
            few) {
      kept.push_back(access);
      continue;
    }
    const Access digest = digest_of(access);
    const auto like = std::ranges::find_if(kept, [&](const Access& other) {
      return other.is_like(digest) && other.action->epoch.id == digest.action->epoch.id;
    });
    if (like == kept.end()) {
      kept.push_back(digest);
    } else if (like->action->epoch.time < digest.action->epoch.time) {
      *like = digest;
    }
  }
  kept.insert(kept.end(), accesses.begin() + std::ssize(older), accesses.end());
  accesses = std::move(kept);
}

}  // namespace

Races::Conflict Races::conflict(const Access& earlier, const Access& later,
                                const Place& place) const {
  if (!earlier.writes && !later.writes) return Conflict::none;
  const auto always_if = [](bool holds) { return holds ? Conflict::always : Conflict::none; };
  if (earlier.kind == AccessKind::atomic && later.kind == AccessKind::atomic)
    return always_if(earlier.atomicity != later.atomicity);
  const ClockId& first = earlier.action->epoch.id;
  const ClockId& second = later.action->epoch.id;
  const Owners& owners = threads_->owners();

  if (earlier.is_flag() && later.is_flag()) {
    // A digest of a stream's lanes has the stream's id.
    const Scope needed = earlier.is_digest && first.owner == second.owner
                             ? Scope::device
                             : owners.between(first, second);
    if (std::min(earlier.scope, later.scope) < needed) return Conflict::always;
    // Stores from two PEs are like two puts: one of them is lost.
    const bool blind = earlier.kind == AccessKind::flag_store &&
                       later.kind == AccessKind::flag_store &&
                       !(earlier.in_total_order && later.in_total_order) && first.in_kernel() &&
                       second.in_kernel() && owners.pe_of(first) != owners.pe_of(second);
    return blind ? Conflict::unless_same_value : Conflict::none;
  }
  // Polling is a race by design. But a load of narrow scope may never see what a NIC writes.
  if (earlier.kind == AccessKind::flag_load || later.kind == AccessKind::flag_load) {
    return always_if(std::min(earlier.scope, later.scope) < Scope::system &&
                     !(is_programs_own(earlier) && is_programs_own(later)));
  }
  if (!is_programs_own(earlier) || !is_programs_own(later)) {
    // Whichever lands last, the word ends up the same.
    return always_if(earlier.kind != AccessKind::transfer || later.kind != AccessKind::transfer ||
                     earlier.is_digest || !earlier.operation()->puts_same_word(*later.operation()));
  }
  // Between host threads, libraries that were not instrumented may be what orders them.
  if (!first.in_kernel() && !second.in_kernel()) return always_if(memory_->is_for_gpus(place));
  const bool both_store = earlier.kind == later.kind && earlier.writes && later.writes &&
                          first.in_kernel() && second.in_kernel();
  return both_store ? Conflict::unless_same_value : Conflict::always;
}

void Races::access(const Thread& thread, const Place& place, std::uint64_t bytes,
                   const Access& access) {
  const auto visit = [&](const Place& at, std::uint64_t length, Accesses& accesses) {
    compare(thread, at, length, accesses, access);
    if (join_wave(accesses, access)) return;
    constexpr std::size_t least_to_prune = 8;
    if (accesses.size() >= most_accesses ||
        (accesses.size() >= least_to_prune && accesses.size() == accesses.capacity()))
      make_room(accesses, thread, access);
    accesses.push_back(access);
  };
  shadow_.update(place, bytes, std::ref(visit));
}

void Races::compare(const Thread& thread, const Place& place, std::uint64_t bytes,
                    Accesses& accesses, const Access& later) {
  std::optional<std::size_t> seen;
  bool erases = false;
  for (std::size_t i = 0; i < accesses.size(); ++i) {
    const Access& earlier = accesses[i];
    const Conflict kind = conflict(earlier, later, place);
    const bool replaced = replaces(later, earlier);
    // Other threads' reads are left to age out, which is cheaper than asking whether they must
    // stay.
    if (kind == Conflict::none && (!replaced || i + latest_few < accesses.size() ||
                                   earlier.action->epoch.id != later.action->epoch.id))
      continue;
    const std::optional<Epoch> unordered = find_unordered(earlier, thread, later);
    if (unordered && kind == Conflict::none) continue;
    if (unordered && !seen) seen = count_seen(accesses, thread);
    // An update's loop may begin with a load, which is no wait for a remote operation.
    const bool is_open =
        earlier.pending && (!earlier.is_seen || later.kind == AccessKind::flag_update);
    if (unordered && (i >= *seen || is_open)) {
      note_race(thread, {place, bytes, earlier, *unordered, later}, kind);
    } else if (replaced) {
      accesses[i].is_spent = erases = true;
    }
  }
  if (erases) std::erase_if(accesses, [](const Access& access) { return access.is_spent; });
}

void Races::read_data(const Thread& thread, const Place& place, std::uint64_t bytes, SiteId site) {
  const Access load = Access::by(thread, site, AccessKind::plain, /*writes=*/false);
  shadow_.revisit(place, bytes, [&](const Place& at, std::uint64_t length, Accesses& accesses) {
    bool is_polled = false;
    for (const Access& earlier : accesses | std::views::reverse) {
      is_polled =
          is_polled || (earlier.observes() && find_maker(*earlier.action, thread, /*knows=*/true));
      if (!earlier.writes) continue;
      // Counters are read while they change.
      if (earlier.is_digest || earlier.kind == AccessKind::flag_update ||
          earlier.kind == AccessKind::atomic ||
          (is_polled && (!earlier.pending || earlier.is_seen)))
        return;
      const std::optional<Epoch> unordered = find_unordered(earlier, thread, load);
      if (!unordered) return;
      const Race race{at, length, earlier, *unordered, load};
      if ((earlier.pending && thread.knows(*unordered)) || is_flagged(race))
        note_race(thread, race, Conflict::always);
      return;
    }
  });
}

bool Races::is_flagged(const Race& race) {
  // A search of the history is slow, so a pair of sites gets ever fewer.
  constexpr std::uint64_t first_tries = 64;
  const std::uint64_t tries = ++searches_[{race.earlier.action->site, race.later.action->site}];
  if (tries > first_tries && !std::has_single_bit(tries)) return false;
  const auto hops = threads_->history().chain(race.epoch, race.later.action->epoch);
  return hops && !hops->empty() && hops->front().send.medium != race.place.medium();
}

void Races::note_race(const Thread& thread, Race race, Conflict conflict) {
  if (race.earlier.is_digest) {
    has_dropped_ = true;
    return;
  }
  race.issued_before = race.earlier.pending && thread.knows(race.epoch);
  if (conflict == Conflict::always) {
    report_.add(race);
    // What the thread goes on to read races too, for the same cause.
    if (race.later.kind == AccessKind::plain && !race.later.writes && may_set_flag(race.earlier)) {
      threads_->history().add({.kind = Step::Kind::receive,
                               .means = Step::Means::plain,
                               .site = race.later.action->site,
                               .epoch = thread.now,
                               .medium = race.place.medium()});
    }
    return;
  }
  std::vector<Race>& suspects = suspects_[thread.stream];
  const auto site_of = [](const Race& one) { return one.earlier.action->site; };
  if (std::ranges::find(suspects, site_of(race), site_of) == suspects.end())
    suspects.push_back(std::move(race));
}

void Races::conclude_store(const Thread& thread, bool changed_memory) {
  if (suspects_.empty()) return;
  const auto suspects = suspects_.extract(thread.stream != nullptr ? thread.stream : &thread);
  if (!suspects) return;
  for (const Race& race : suspects.mapped()) {
    // Two statements may agree only on this input.
    if (changed_memory || (!race.later.is_flag() && !report_.is_one_statement(race)))
      report_.add(race);
  }
}

void Races::forget(const Thread& thread, const Place& place, std::uint64_t bytes,
                   const Access* freeing) {
  shadow_.revisit(place, bytes, [&](const Place& at, std::uint64_t length, Accesses& accesses) {
    for (const Access& earlier : accesses) {
      if (freeing == nullptr || !earlier.pending) continue;
      const std::optional<Epoch> unordered = find_unordered(earlier, thread, *freeing);
      if (unordered && !(earlier.is_seen &&
                         std::cmp_less(&earlier - accesses.data(), count_seen(accesses, thread))))
        note_race(thread, {at, length, earlier, *unordered, *freeing}, Conflict::always);
    }
    accesses.clear();
  });
}

}  // namespace belfry::sim::check
