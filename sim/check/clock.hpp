// Vector clocks that stay small with thousands of lanes. A block's barrier stands for all that its
// lanes did before it, and a stream's time for all its earlier kernels, so a clock names single
// lanes only until it hears of one of those.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace belfry::sim::check {

/// A host thread, a stream or a counter if `kernel` is 0. Otherwise a block, or one of its lanes.
struct ClockId {
  std::uint32_t owner = 0;
  std::uint32_t kernel = 0;  ///< The stream's time while the kernel runs.
  std::uint32_t block = 0;
  std::uint32_t lane = 0;  ///< The thread's number plus one. 0: the block's count of barriers.

  auto operator<=>(const ClockId&) const = default;
};

/// A point in one thread's life. The high half of a lane's time counts its block's barriers.
struct Epoch {
  ClockId id;
  std::uint64_t time = 0;

  bool operator==(const Epoch&) const = default;
};

/// Copies share their entries. The lanes of a block differ by only a few, so those are kept apart
/// from the bulk.
class Clock {
 public:
  [[nodiscard]] std::uint64_t at(const ClockId& id) const;
  [[nodiscard]] std::uint64_t count(std::uint32_t counter) const { return at({counter}); }
  [[nodiscard]] bool covers(const Epoch& epoch) const;

  // These give whether the clock has changed.
  bool join(const Clock& other);
  bool learn(const Epoch& epoch);
  /// The epochs must be sorted by their ids.
  bool learn(std::span<const Epoch> epochs);
  /// Quicker than joining them one by one.
  void join_all(std::span<const Clock* const> others);
  /// Moves everything into the bulk, for a clock that many are about to copy.
  void compact();

  using Entries = std::shared_ptr<const std::vector<Epoch>>;

 private:
  Entries bulk_;
  Entries recent_;
};

/// All that a thread had done and heard of at some point.
struct Release {
  Clock clock;
  Epoch epoch{};

  /// Gives whether `into` has changed.
  bool add_to(Clock& into) const;
};

}  // namespace belfry::sim::check
