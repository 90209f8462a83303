#include "sim/check/history.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <unordered_map>

namespace belfry::sim::check {
namespace {

using StepKind = Step::Kind;

/// How unlikely it is that the program meant this step to give order.
unsigned cost_of(const Step& step) {
  if (step.means == Step::Means::plain) return 8;
  const bool orders =
      step.kind == StepKind::send ? step.ordering.releases() : step.ordering.acquires();
  return orders ? 1 : 3;
}

/// Works back from a point, through steps that come latest first.
class Search {
 public:
  explicit Search(const Epoch& end) { reach(end, {}); }

  /// Some steps from which the end can be reached.
  struct Way {
    unsigned cost = 0;
    const Step* send = nullptr;
    const Step* receive = nullptr;
    std::size_t rest = 0;
  };

  void take(const Step& step) {
    if (step.kind == StepKind::wave_barrier) {
      take_barrier(step);
    } else if (step.kind == StepKind::receive) {
      const std::optional<std::size_t> rest = best_from(step.epoch);
      if (!rest) return;
      const Way way{ways_[*rest].cost + cost_of(step), nullptr, &step, *rest};
      const auto [entry, is_new] = receives_.try_emplace(step.medium, way);
      if (way.cost < entry->second.cost) entry->second = way;
    } else if (const auto found = receives_.find(step.medium);
               step.kind == StepKind::send && found != receives_.end()) {
      Way way = found->second;
      way.cost += cost_of(step);
      way.send = &step;
      reach(step.epoch, way);
      if (step.means == Step::Means::store || step.means == Step::Means::plain)
        receives_.erase(found);
    }
  }

  [[nodiscard]] std::optional<std::vector<History::Hop>> hops_from(const Epoch& start) const {
    const std::optional<std::size_t> first = best_from(start);
    if (!first) return std::nullopt;
    std::vector<History::Hop> hops;
    for (const Way* way = &ways_[*first]; way->send != nullptr; way = &ways_[way->rest]) {
      if (way->send->means != Step::Means::named_barrier)
        hops.push_back({*way->send, *way->receive});
    }
    return hops;
  }

 private:
  /// The way is open to whatever its clock did up to that time.
  struct Entrance {
    std::uint64_t time;
    std::size_t way;
  };

  void improve(std::optional<std::size_t>& best, const ClockId& id, std::uint64_t time) const {
    const auto found = entrances_.find(id);
    if (found == entrances_.end()) return;
    for (const Entrance& entrance : found->second) {
      if (entrance.time >= time && (!best || ways_[entrance.way].cost < ways_[*best].cost))
        best = entrance.way;
    }
  }

  [[nodiscard]] std::optional<std::size_t> best_from(const Epoch& epoch) const {
    std::optional<std::size_t> best;
    improve(best, epoch.id, epoch.time);
    if (epoch.id.in_kernel()) {
      improve(best, epoch.id.of_block(), epoch.block_barriers() + 1);
      improve(best, {epoch.id.owner}, epoch.id.kernel + 1);
    }
    return best;
  }

  void open(const ClockId& id, std::uint64_t time, std::size_t way) {
    std::optional<std::size_t> best;
    improve(best, id, time);
    if (!best || ways_[way].cost < ways_[*best].cost) entrances_[id].push_back({time, way});
  }

  void reach(const Epoch& epoch, const Way& way) {
    ways_.push_back(way);
    open(epoch.id, epoch.time, ways_.size() - 1);
    if (!epoch.id.in_kernel()) return;
    open(epoch.id.of_block(), epoch.block_barriers(), ways_.size() - 1);
    open({epoch.id.owner}, epoch.id.kernel, ways_.size() - 1);
  }

  void take_barrier(const Step& step) {
    const ClockId& wave = step.epoch.id;
    std::optional<std::size_t> best;
    for (auto lane = entrances_.upper_bound(wave);
         lane != entrances_.end() && lane->first.of_wave() == wave; ++lane) {
      if ((step.medium & lane->first.lane_bit()) != 0)
        improve(best, lane->first, step.epoch.time + 1);
    }
    for (std::uint64_t lanes = best ? step.medium : 0; lanes != 0; lanes &= lanes - 1)
      open(wave.of_lane(std::countr_zero(lanes)), step.epoch.time, *best);
  }

  std::vector<Way> ways_;
  std::map<ClockId, std::vector<Entrance>> entrances_;
  std::unordered_map<std::uint64_t, Way> receives_;
};

/// For two points of one block, given its wave barriers.
bool is_no_later(const Epoch& one, const Epoch& other, std::span<const Step* const> barriers) {
  if (one.id == other.id) return one.time <= other.time;
  if (one.block_barriers() < other.block_barriers()) return true;
  if (!one.id.in_kernel() || one.id.of_wave() != other.id.of_wave()) return false;
  const std::uint64_t both = one.id.lane_bit() | other.id.lane_bit();
  return std::ranges::any_of(barriers, [&](const Step* barrier) {
    return barrier->epoch.id == one.id.of_wave() && (barrier->medium & both) == both &&
           one.time <= barrier->epoch.time && barrier->epoch.time < other.time;
  });
}

}  // namespace

void History::add(const Step& step) {
  if (steps_.size() < capacity) {
    steps_.push_back(step);
  } else {
    steps_[added_ % capacity] = step;
  }
  ++added_;
}

std::optional<std::vector<History::Hop>> History::chain(const Epoch& from, const Epoch& to) const {
  Search search(to);
  for (std::size_t back = 1; back <= steps_.size(); ++back) {
    const Step& step = steps_[(added_ - back) % capacity];
    // A plain store is noted only once it has been seen.
    if (step.epoch.id == from.id && step.epoch.time < from.time && step.means != Step::Means::plain)
      break;
    search.take(step);
  }
  return search.hops_from(from);
}

std::optional<Step> History::fence_between(const Epoch& from, const Epoch& to,
                                           bool releases) const {
  std::vector<const Step*> barriers;
  std::vector<const Step*> fences;
  for (const Step& step : steps_) {
    if (step.epoch.id.of_block() != to.id.of_block()) continue;
    if (step.kind == StepKind::wave_barrier) barriers.push_back(&step);
    if (step.kind == StepKind::fence &&
        (releases ? step.ordering.releases() : step.ordering.acquires()))
      fences.push_back(&step);
  }
  std::optional<Step> widest;
  for (const Step* fence : fences) {
    if ((!widest || fence->ordering.scope > widest->ordering.scope) &&
        is_no_later(from, fence->epoch, barriers) &&
        is_no_later({fence->epoch.id, fence->epoch.time + 1}, to, barriers))
      widest = *fence;
  }
  return widest;
}

}  // namespace belfry::sim::check
