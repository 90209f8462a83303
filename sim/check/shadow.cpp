#include "sim/check/shadow.hpp"

#include <algorithm>

namespace belfry::sim::check {

Access Access::by(const Thread& thread, SiteId site, Kind kind, bool writes) {
  const ClockId& id = thread.now.id;
  return {new Action(site, thread.now, id.in_kernel() ? id.lane_bit() : 0), kind, writes};
}

bool Access::is_same(const Access& other) const {
  if (!is_like(other)) return false;
  return action == other.action ||
         (!action->is_operation && !other.action->is_operation &&
          action->bits == other.action->bits && action->site == other.action->site &&
          action->epoch == other.action->epoch);
}

Shadow::Runs& Shadow::runs_of(const Place& place) {
  constexpr std::size_t spaces_in_pe = 3;
  const std::size_t index = place.pe * spaces_in_pe + static_cast<std::size_t>(place.space);
  if (index >= spaces_.size()) spaces_.resize(index + 1);
  return spaces_[index];
}

Shadow::Shortcut& Shadow::shortcut(const Runs& runs, std::uint64_t end) {
  // Neighbours in memory are neighbours here.
  const std::uint64_t first = medium_of({reinterpret_cast<std::uintptr_t>(&runs)}) >> 32;
  return shortcuts_[(first + end / 4) & (shortcuts_.size() - 1)];
}

std::optional<Shadow::Runs::iterator> Shadow::recall(const Runs& runs, std::uint64_t start,
                                                     std::uint64_t end) {
  const Shortcut& found = shortcut(runs, end);
  if (found.runs == &runs && found.run->first == end && found.run->second.start == start)
    return found.run;
  constexpr std::size_t most_shortcuts = std::size_t{1} << 18;
  if (++searches_ > shortcuts_.size() && shortcuts_.size() < most_shortcuts)
    shortcuts_.assign(4 * shortcuts_.size(), {});
  return std::nullopt;
}

Shadow::Runs::iterator Shadow::erase(Runs& runs, Runs::iterator run) {
  shortcut(runs, run->first) = {};
  return runs.erase(run);
}

void Shadow::update(const Place& place, std::uint64_t bytes, const Visitor& visit) {
  walk(place, bytes, /*gaps=*/true, visit);
}

void Shadow::revisit(const Place& place, std::uint64_t bytes, const Visitor& visit) {
  walk(place, bytes, /*gaps=*/false, visit);
}

void Shadow::visit_run(const Place& place, std::uint64_t bytes, Run& run, const Visitor& visit) {
  if (run.many) {
    visit(place, bytes, *run.many);
    return;
  }
  if (run.only.action) scratch_.push_back(std::move(run.only));
  visit(place, bytes, scratch_);
  if (scratch_.size() == 1) run.only = std::move(scratch_.front());
  if (scratch_.size() > 1) run.many = std::make_unique<Accesses>(scratch_);
  scratch_.clear();
}

void Shadow::walk(const Place& place, std::uint64_t bytes, bool gaps, const Visitor& visit) {
  Runs& runs = runs_of(place);
  const std::uint64_t end = place.offset + std::min(bytes, ~place.offset);
  if (const std::optional<Runs::iterator> run = recall(runs, place.offset, end)) {
    visit_run(place, end - place.offset, (*run)->second, visit);
    if ((*run)->second.accesses().empty()) erase(runs, *run);
    return;
  }
  // Gives the first part.
  const auto split = [&](Runs::iterator run, std::uint64_t at) {
    Run& rest = run->second;
    return runs.emplace_hint(run, at,
                             Run{std::exchange(rest.start, at), rest.only,
                                 rest.many ? std::make_unique<Accesses>(*rest.many) : nullptr});
  };
  auto run = runs.upper_bound(place.offset);
  if (run != runs.end() && run->second.start < place.offset) split(run, place.offset);

  for (std::uint64_t at = place.offset; at < end;) {
    if (run == runs.end() || run->second.start > at) {
      const std::uint64_t gap_end = run == runs.end() ? end : std::min(end, run->second.start);
      if (!gaps) {
        at = gap_end;
        continue;
      }
      run = runs.emplace_hint(run, gap_end, Run{at});
    }
    if (run->first > end) run = split(run, end);
    visit_run({place.pe, place.space, at}, run->first - at, run->second, visit);

    if (const auto before = run == runs.begin() ? runs.end() : std::prev(run);
        before != runs.end() && before->first == at &&
        std::ranges::equal(before->second.accesses(), run->second.accesses(), &Access::is_same)) {
      run->second.start = before->second.start;
      erase(runs, before);
    }
    at = run->first;
    if (at == end && !run->second.accesses().empty()) {
      shortcut(runs, end) = {&runs, run};
      break;
    }
    run = run->second.accesses().empty() ? erase(runs, run) : std::next(run);
  }
}

}  // namespace belfry::sim::check
