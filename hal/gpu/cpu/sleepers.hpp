// The waiting lanes of a seeded kernel, and when each of them polls again.
//
// If every waiting lane polled in every round, each step of a queue would cost a poll by all the
// lanes behind it. So a lane that pauses takes a nap: until its Watch fires, or if it has none, for
// so long that only a few such lanes poll in a round. To its wave, a napping lane seems to pause
// again in each turn. A block whose lanes all nap or are blocked leaves the rounds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <belfry/hal/base/watch.hpp>

#include "hal/base/random.hpp"
#include "hal/gpu/cpu/wave.hpp"

namespace belfry::hal::executor {

using Blocks = std::vector<std::unique_ptr<Block>>;

/// Lanes of one wave that wait for the same thing.
struct Nap {
  Watch watch;
  LaneMask lanes;
  std::uint64_t due;  ///< A round, unless the nap ends when its watch fires.
};

class Sleepers {
 public:
  /// The number of blocks that have left the rounds.
  [[nodiscard]] std::size_t size() const { return sleepers_.size(); }

  void begin_nap(const Lane& lane, const Watch& watch, Random& random);
  /// Follows Wave::begin_turn(), and takes the lanes that still nap out of the turn.
  void hold_back(Wave& wave, Random& random);
  /// A round has passed, in which that many waves had a turn. `worked`: some did more than poll.
  void end_round(std::size_t turns, bool worked);

  /// The lanes of the wave that nap, and whose peers all do.
  [[nodiscard]] static LaneMask napping(const Wave& wave);
  /// Takes a block in which every lane that can run is napping().
  void add(std::unique_ptr<Block> block);

  /// Moves the blocks in which a nap has ended to `awake`. While others are awake, it looks so
  /// seldom that looking takes little of the rounds' time. If none is, rounds pass ever faster.
  void wake_some(Blocks& awake);
  /// Ends every nap, those of `awake` included.
  void wake_all(Blocks& awake);

 private:
  struct Sleeper {
    std::unique_ptr<Block> block;
    std::vector<Watch> watches;
    std::uint64_t due;
  };

  [[nodiscard]] std::uint64_t draw_due(Random& random) const;
  /// Gives the round in which the next of those that stay asleep is due.
  std::uint64_t wake_due(Blocks& awake);

  std::vector<Sleeper> sleepers_;
  std::uint64_t round_ = 0;
  std::uint64_t empty_rounds_ = 0;  ///< Since the last work.
  std::size_t timed_lanes_ = 0;     ///< Those whose naps are due in some round.
  std::size_t watches_ = 0;         ///< Of the sleepers.
  std::size_t turns_since_look_ = 0;
};

}  // namespace belfry::hal::executor
