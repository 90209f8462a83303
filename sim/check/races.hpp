// Two accesses to the same bytes, of which one writes, and that nothing promises to order.
#pragma once

#include <map>
#include <vector>

#include "sim/check/race_report.hpp"
#include "sim/check/shadow.hpp"

namespace belfry::sim::check {

class Races {
 public:
  Races(Findings& findings, MemoryMap& memory, Threads& threads)
      : memory_(&memory), threads_(&threads), report_(findings, memory, threads) {}

  void access(const Thread& thread, const Place& place, std::uint64_t bytes, const Access& access);
  /// A volatile or relaxed load that is no poll. It is a race only if a flag was meant to order it
  /// after a write, and does not; otherwise it is a look at a word that may change at any time.
  void read_data(const Thread& thread, const Place& place, std::uint64_t bytes, SiteId site);
  /// The bytes are freed. `freeing` is null if that is not to be checked.
  void forget(const Thread& thread, const Place& place, std::uint64_t bytes, const Access* freeing);
  /// Two stores of one value do no harm, and a store's value is known only once it is made. This
  /// judges the last store of the thread's kernel.
  void conclude_store(const Thread& thread, bool changed_memory);

  [[nodiscard]] Shadow& shadow() { return shadow_; }
  /// Whether an access that could have raced was forgotten for lack of room.
  [[nodiscard]] bool has_dropped() const { return has_dropped_; }

 private:
  enum class Conflict : std::uint8_t { none, always, unless_same_value };

  [[nodiscard]] Conflict conflict(const Access& earlier, const Access& later,
                                  const Place& place) const;
  void compare(const Thread& thread, const Place& place, std::uint64_t bytes,
               Shadow::Accesses& accesses, const Access& later);
  bool is_flagged(const Race& race);
  void note_race(const Thread& thread, Race race, Conflict conflict);

  MemoryMap* memory_;
  Threads* threads_;
  RaceReport report_;
  Shadow shadow_;
  std::map<const Thread*, std::vector<Race>> suspects_;  ///< By stream.
  /// How often the history was searched for a flag, by the sites of the write and the load.
  std::map<std::pair<SiteId, SiteId>, std::uint64_t> searches_;
  bool has_dropped_ = false;
};

}  // namespace belfry::sim::check
