#include "src/runtime/queues/queue_numbers.hpp"

#include <algorithm>

#include "src/bootstrap/gather.hpp"

namespace belfry {
namespace {

/// Consecutive numbers. A PE's runs cover its queue pairs in order.
struct Run {
  std::uint32_t first;
  std::uint32_t length;
};

std::vector<Run> runs_of(std::span<const std::uint32_t> numbers) {
  std::vector<Run> runs;
  for (const std::uint32_t number : numbers) {
    if (runs.empty() || runs.back().first + runs.back().length != number) {
      runs.push_back({number, 0});
    }
    ++runs.back().length;
  }
  return runs;
}

}  // namespace

std::vector<std::uint32_t> exchange_queue_numbers(Bootstrap& bootstrap,
                                                  std::span<const std::uint32_t> mine,
                                                  std::size_t buffer_bytes) {
  const std::size_t rank = bootstrap.placement().rank;
  const std::size_t pes = bootstrap.placement().size;
  std::vector<Run> runs = runs_of(mine);
  std::vector<std::uint32_t> theirs(mine.size());
  std::vector<std::size_t> covered(pes);
  const auto take = [&](std::size_t pe, const Run& run) {
    const std::size_t start = covered[pe];
    covered[pe] += run.length;
    // In the list of PE `pe`, the queue pairs to this PE are at rank, rank + pes, and so on.
    for (std::size_t at = start + (rank + pes - start % pes) % pes; at < covered[pe]; at += pes) {
      theirs.at(at - rank + pe) = run.first + static_cast<std::uint32_t>(at - start);
    }
  };

  // Often one run covers all of a PE's numbers, and then one exchange is enough.
  struct Opening {
    Run run;
    std::uint64_t runs;
  };
  if (runs.empty()) runs.emplace_back();
  for (std::size_t pe = 0; const Opening& each : gather(bootstrap, Opening{runs[0], runs.size()})) {
    take(pe++, each.run);
    if (each.runs > runs.size()) runs.resize(each.runs);
  }
  const std::size_t most_at_once = std::max<std::size_t>(buffer_bytes / sizeof(Run) / pes, 1);
  for (auto rest = std::span<const Run>(runs).subspan(1); !rest.empty();) {
    const std::size_t count = std::min(most_at_once, rest.size());
    const std::vector<Run> all = gather_each(bootstrap, rest.first(count));
    rest = rest.subspan(count);
    for (std::size_t i = 0; i < all.size(); ++i) take(i / count, all[i]);
  }
  return theirs;
}

}  // namespace belfry
