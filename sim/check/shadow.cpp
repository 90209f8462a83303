#include "sim/check/shadow.hpp"

#include <algorithm>

namespace belfry::sim::check {

Shadow::Runs& Shadow::runs_of(const Place& place) {
  constexpr std::size_t spaces_in_pe = 3;
  const std::size_t index = place.pe * spaces_in_pe + static_cast<std::size_t>(place.space);
  if (index >= spaces_.size()) spaces_.resize(index + 1);
  return spaces_[index];
}

void Shadow::update(const Place& place, std::uint64_t bytes, const Visitor& visit) {
  walk(runs_of(place), place, bytes, /*gaps=*/true, visit);
}

void Shadow::revisit(const Place& place, std::uint64_t bytes, const Visitor& visit) {
  walk(runs_of(place), place, bytes, /*gaps=*/false, visit);
}

void Shadow::walk(Runs& runs, const Place& place, std::uint64_t bytes, bool gaps,
                  const Visitor& visit) {
  const std::uint64_t end = place.offset + std::min(bytes, ~place.offset);
  const auto split = [&](Runs::iterator run, std::uint64_t at) {
    const auto rest = runs.emplace_hint(std::next(run), at, run->second);
    run->second.end = at;
    return rest;
  };
  auto run = runs.lower_bound(place.offset);
  if (run != runs.begin() && std::prev(run)->second.end > place.offset)
    run = split(std::prev(run), place.offset);

  for (std::uint64_t at = place.offset; at < end;) {
    if (run == runs.end() || run->first > at) {
      const std::uint64_t gap_end = run == runs.end() ? end : std::min(end, run->first);
      if (!gaps) {
        at = gap_end;
        continue;
      }
      run = runs.emplace_hint(run, at, Run{gap_end, {}});
    }
    if (run->second.end > end) split(run, end);
    visit({place.pe, place.space, at}, run->second.end - at, run->second.accesses);

    const auto before = run == runs.begin() ? runs.end() : std::prev(run);
    const bool joins =
        before != runs.end() && before->second.end == at &&
        std::ranges::equal(before->second.accesses, run->second.accesses, &Access::is_same);
    at = run->second.end;
    if (joins) before->second.end = at;
    run = joins || run->second.accesses.empty() ? runs.erase(run) : std::next(run);
  }
}

}  // namespace belfry::sim::check
