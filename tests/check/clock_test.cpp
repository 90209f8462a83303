#include "sim/check/clock.hpp"

#include <map>
#include <random>

#include <doctest/doctest.h>

namespace belfry::test::clock_test {
namespace {

using sim::check::Clock;
using sim::check::ClockId;
using sim::check::Epoch;

/// A clock that leaves nothing out.
struct PlainClock {
  void learn(const Epoch& epoch) { times[epoch.id] = std::max(times[epoch.id], epoch.time); }
  [[nodiscard]] std::uint64_t at(const ClockId& id) const {
    return times.contains(id) ? times.at(id) : 0;
  }
  [[nodiscard]] bool covers_lane(const Epoch& epoch) const {
    const ClockId& id = epoch.id;
    return at({id.owner}) > id.kernel || at(id.of_block()) > epoch.block_barriers() ||
           at(id.of_wave()) >= epoch.time || at(id) >= epoch.time;
  }

  std::map<ClockId, std::uint64_t> times;
};

}  // namespace

TEST_CASE("a clock covers the same lanes as one that folds and shares nothing") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  const auto below = [&](std::uint32_t end) { return static_cast<std::uint32_t>(random() % end); };
  for (const std::uint32_t blocks : {2, 20, 600}) {
    const auto any_lane = [&] {
      const ClockId wave{1 + below(2), 1 + below(2), below(blocks),
                         static_cast<std::uint16_t>(1 + 3 * below(2)), 3};
      return Epoch{wave.of_lane(static_cast<int>(below(3))),
                   std::uint64_t{below(2)} << 32 | (1 + below(4))};
    };
    std::vector<Clock> clocks(4);
    std::vector<PlainClock> plain(4);
    int covered = 0;
    int wrong = 0;
    const auto steps = static_cast<int>(20 * blocks);
    for (int step = 0; step < steps; ++step) {
      const std::uint32_t own = below(4);
      Epoch epoch = any_lane();
      const std::uint32_t choice = below(100);
      if (choice < 5) epoch.id = epoch.id.of_wave();
      if (choice == 5) epoch = {epoch.id.of_block(), 1};
      if (step == steps / 2) epoch = {{1}, 2};
      if (const std::uint32_t other = below(4); choice >= 96 && other != own) {
        const Clock* joined = &clocks[other];
        if (choice >= 98) clocks[own].join(*joined);
        if (choice < 98) clocks[own].join_all({&joined, 1});
        for (const auto& [id, time] : plain[other].times) plain[own].learn({id, time});
      }
      clocks[own].learn(epoch);
      plain[own].learn(epoch);
      const Epoch asked = any_lane();
      covered += plain[own].covers_lane(asked) ? 1 : 0;
      wrong += clocks[own].covers(asked) != plain[own].covers_lane(asked) ? 1 : 0;
    }
    CHECK(wrong == 0);
    CHECK((covered > 0 && covered < steps));
  }
}

}  // namespace belfry::test::clock_test
