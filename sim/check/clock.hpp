// Vector clocks that stay small with thousands of lanes. A wave's or a block's barrier stands for
// all that its lanes did before it, and a stream's time for all its earlier kernels. So a clock
// names single lanes only until it hears of one of those.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

namespace belfry::sim::check {

/// A host thread, a stream or a counter if `kernel` is 0. Otherwise a block, a wave or a lane.
/// Each sorts just before what it holds.
struct ClockId {
  std::uint32_t owner = 0;
  std::uint32_t kernel = 0;  ///< The stream's time while the kernel runs.
  std::uint32_t block = 0;
  std::uint16_t wave = 0;  ///< The number of its first thread, plus one. 0: the whole block.
  std::uint8_t lanes = 0;  ///< How many the wave has.
  std::uint8_t lane = 0;   ///< Its number in the wave, plus one. 0: the whole wave.

  [[nodiscard]] bool in_kernel() const { return kernel != 0; }
  [[nodiscard]] ClockId of_block() const { return {owner, kernel, block}; }
  [[nodiscard]] ClockId of_wave() const { return {owner, kernel, block, wave, lanes}; }
  [[nodiscard]] ClockId of_lane(int in_wave) const {
    return {owner, kernel, block, wave, lanes, static_cast<std::uint8_t>(in_wave + 1)};
  }
  [[nodiscard]] std::uint64_t lane_bit() const { return std::uint64_t{1} << (lane - 1); }

  bool operator==(const ClockId&) const = default;
  std::strong_ordering operator<=>(const ClockId& other) const { return key() <=> other.key(); }

 private:
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> key() const {
    return {std::uint64_t{owner} << 32 | kernel,
            std::uint64_t{block} << 32 | std::uint64_t{wave} << 16 | lane};
  }
};

/// A point in one thread's life. A block's time counts its barriers, and so does the high half of
/// the time of its waves and lanes. Lanes that meet take one time, which is also their wave's.
struct Epoch {
  ClockId id;
  std::uint64_t time = 0;

  [[nodiscard]] std::uint64_t block_barriers() const { return time >> 32; }
  bool operator==(const Epoch&) const = default;
};

/// Copies share their entries. The lanes of a block differ by only a few, so those are kept apart
/// from the bulk.
class Clock {
 public:
  [[nodiscard]] std::uint64_t count(std::uint32_t counter) const;
  [[nodiscard]] bool covers(const Epoch& epoch) const;
  [[nodiscard]] bool empty() const { return !entries_; }
  /// Whether one is a copy of the other.
  bool operator==(const Clock&) const = default;

  // These give whether the clock has changed.
  /// The extra epochs must be sorted by their ids.
  bool join(const Clock& other, std::span<const Epoch> extra = {});
  bool learn(std::span<const Epoch> epochs) { return join({}, epochs); }
  bool learn(const Epoch& epoch) { return epoch.time != 0 && learn(std::span(&epoch, 1)); }
  /// Quicker than joining them one by one. Unless the bulk is large it takes everything, since many
  /// are about to copy the clock.
  void join_all(std::span<const Clock* const> others, std::vector<Epoch> epochs = {});

  struct Bulk;

 private:
  struct Entries : boost::intrusive_ref_counter<Entries, boost::thread_unsafe_counter> {
    Entries(std::shared_ptr<const Bulk> most, std::span<const Epoch> rest)
        : bulk(std::move(most)), recent(rest.begin(), rest.end()) {}

    std::shared_ptr<const Bulk> bulk;
    std::vector<Epoch> recent;
  };

  [[nodiscard]] std::span<const Epoch> recent() const;
  [[nodiscard]] const std::shared_ptr<const Bulk>& bulk() const;

  boost::intrusive_ptr<const Entries> entries_;
};

/// All that a thread had done and heard of at some point.
struct Release {
  Clock clock;
  Epoch epoch{};

  [[nodiscard]] bool empty() const { return clock.empty() && epoch.time == 0; }
  /// Gives whether `into` has changed.
  bool add_to(Clock& into) const {
    return into.join(clock, std::span(&epoch, epoch.time != 0 ? 1 : 0));
  }
  bool operator==(const Release&) const = default;
};

}  // namespace belfry::sim::check
