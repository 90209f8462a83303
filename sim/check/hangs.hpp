// What each thread is stuck on, for when the job cannot go on.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>

#include "sim/check/flags.hpp"

namespace belfry::sim::check {

class Hangs {
 public:
  Hangs(Findings& findings, MemoryMap& memory, Flags& flags)
      : findings_(&findings), memory_(&memory), flags_(&flags) {}

  /// `what` is asked only for a report. Each holds until the thread's next event.
  void note(const Thread& thread, const Origin& origin, std::function<std::string()> what,
            bool follows = false);
  void note_wait(const Thread& thread, const Origin& origin, const hal::Look& look);
  void note_spin(const Thread& thread, const Origin& origin, const Event& load);
  void clear(const Thread& thread) {
    if (std::exchange(thread.is_stuck, false)) stuck_.erase(&thread);
  }
  /// The latest thing that the PE did at a known site.
  void note_progress(const Origin& origin) { latest_.insert_or_assign(origin.who.pe, origin); }

  enum class Cause : std::uint8_t { all_wait, lock_cycle, spin };
  void report(Cause cause);

 private:
  struct Stuck {
    Origin origin;
    std::function<std::string()> what;
    /// It waits only because others do, as in a barrier.
    bool follows;
  };

  std::string describe_word(const Place& place, std::uint64_t bytes);

  Findings* findings_;
  MemoryMap* memory_;
  Flags* flags_;
  std::unordered_map<const Thread*, Stuck> stuck_;
  std::map<std::uint32_t, Origin> latest_;  ///< By PE.
};

}  // namespace belfry::sim::check
