#include "sim/check/scopes.hpp"

#include <algorithm>

namespace belfry::sim::check {

const char* name_of(Scope scope) {
  constexpr std::array names{"thread", "wave", "work-group", "device", "system"};
  return names.at(static_cast<std::size_t>(scope));
}

std::uint32_t Owners::add(std::uint32_t pe, std::uint32_t host_thread) {
  all_.push_back({pe, host_thread});
  return static_cast<std::uint32_t>(all_.size() - 1);
}

Who Owners::who(const Epoch& epoch) const {
  const ClockId& id = epoch.id;
  const Owner& owner = all_[id.owner];
  const auto later = std::ranges::upper_bound(owner.queued, id.in_kernel() ? id.kernel : epoch.time,
                                              {}, &std::pair<std::uint64_t, SiteId>::first);
  const SiteId queued_at = later == owner.queued.begin() ? 0 : std::prev(later)->second;
  if (!id.in_kernel()) return {owner.pe, owner.host_thread, std::nullopt, queued_at};
  return {owner.pe, id.wave + id.lane - 2U, id.block, queued_at, owner.device};
}

Scope Owners::between(const ClockId& one, const ClockId& other) const {
  if (one == other) return Scope::thread;
  if (!one.in_kernel() || !other.in_kernel()) return Scope::system;
  if (one.of_block() == other.of_block())
    return one.wave == other.wave ? Scope::wave : Scope::work_group;
  const Owner& first = all_[one.owner];
  const Owner& second = all_[other.owner];
  return first.pe == second.pe && first.device == second.device ? Scope::device : Scope::system;
}

Fences Fences::pool(std::span<const Fences* const> members, Scope scope, const Clock& known) {
  Fences pooled;
  for (const Fences* member : members) pooled.flushed = std::min(pooled.flushed, member->flushed);
  std::vector<const Clock*> clocks;
  for (const Scope level : ByScope<Clock>::scopes) {
    std::vector<Epoch> epochs;
    const Release* last = nullptr;
    clocks.clear();
    for (const Fences* member : members) {
      const Release& release = member->released[level];
      if (release.empty() || (last != nullptr && *last == release)) continue;
      last = &release;
      clocks.push_back(&release.clock);
      if (release.epoch.time != 0) epochs.push_back(release.epoch);
    }
    if (last != nullptr && pooled.flushed >= level) {
      pooled.released[level] = {known};
    } else if (clocks.size() == 1) {
      pooled.released[level] = *last;
    } else if (last != nullptr) {
      pooled.released[level].clock.join_all(clocks, std::move(epochs));
    }

    Clock& unacquired = pooled.unacquired[std::max(level, scope)];
    clocks.clear();
    for (const Fences* member : members) {
      const Clock& seen = member->unacquired[level];
      if (!seen.empty() && (clocks.empty() || *clocks.back() != seen)) clocks.push_back(&seen);
    }
    if (clocks.size() == 1) unacquired.join(*clocks.front());
    if (clocks.size() > 1) unacquired.join_all(clocks);
  }
  return pooled;
}

void Offers::add(const Owners& owners, const ClockId& from, Scope scope, const Release& release) {
  // A kernel's releases cover its stream's earlier kernels, whose blocks and waves are gone.
  std::erase_if(offers_, [&](const Offer& offer) {
    return offer.from.in_kernel() && offer.from.owner == from.owner &&
           offer.from.kernel < from.kernel && offer.scope <= std::max(scope, Scope::work_group);
  });
  // Kernels are kept apart, so that a reader of narrower scope still gets those near it.
  auto offer = std::ranges::find_if(offers_, [&](const Offer& other) {
    if (!from.in_kernel() || !other.from.in_kernel())
      return !from.in_kernel() && !other.from.in_kernel();
    return other.scope == scope && other.from.owner == from.owner &&
           owners.between(other.from, from) <= scope;
  });
  if (offer == offers_.end()) {
    // A word that many blocks update has no reader for whom the oldest block's scope is enough.
    constexpr std::ptrdiff_t most_narrow = 64;
    const auto is_narrow = [](const Offer& other) { return other.scope < Scope::device; };
    if (std::ranges::count_if(offers_, is_narrow) == most_narrow)
      offers_.erase(std::ranges::find_if(offers_, is_narrow));
    offer = offers_.insert(offers_.end(), {from, scope, Scope::wave, {}});
  }
  offer->spread = std::max(offer->spread, owners.between(offer->from, from));
  release.add_to(offer->clock);
}

}  // namespace belfry::sim::check
