#include "src/bootstrap/lane_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>

#include "src/bootstrap/ending.hpp"
#include "src/bootstrap/outcome.hpp"

namespace belfry::launch {

void print_lanes(std::span<const int> ranks, const std::vector<hal::executor::Survey>& surveys) {
  constexpr std::size_t most_shown = 16;
  struct Alike {
    std::string text;
    std::vector<int> ranks;
  };
  std::vector<Alike> kinds;
  for (std::size_t i = 0; const std::string& text : hal::executor::describe(surveys)) {
    const int rank = ranks[i++];
    if (text.empty()) continue;
    if (const auto same = std::ranges::find(kinds, text, &Alike::text); same != kinds.end()) {
      same->ranks.push_back(rank);
    } else {
      kinds.push_back({text, {rank}});
    }
  }
  // The odd ones out are the likeliest cause.
  std::ranges::sort(kinds, {}, [](const Alike& kind) {
    return std::pair(kind.ranks.size(), kind.ranks.front());
  });
  std::vector<int> left_out;
  for (std::size_t shown = 0; const Alike& kind : kinds) {
    if (shown++ < most_shown) {
      print_cause(fmt::format("the lanes of {}:\n{}", describe_pes(kind.ranks), kind.text));
    } else {
      left_out.insert(left_out.end(), kind.ranks.begin(), kind.ranks.end());
    }
  }
  if (left_out.empty()) return;
  std::ranges::sort(left_out);
  print_cause(fmt::format("the lanes of {} are not shown", describe_pes(left_out)));
}

void print_own_lanes(int rank) { print_lanes({&rank, 1}, {hal::executor::survey_lanes()}); }

}  // namespace belfry::launch
