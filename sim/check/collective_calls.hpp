// The members of a team make the same collective calls, one at a time.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "sim/check/memory_map.hpp"
#include "sim/check/threads.hpp"

namespace belfry::sim::check {

/// The call as reports show it, such as "a broadcast of 64 bytes from root 0".
std::string describe(const hal::CollectiveCall& collective);

class CollectiveCalls {
 public:
  CollectiveCalls(Findings& findings, MemoryMap& memory, History& history)
      : findings_(&findings), memory_(&memory), history_(&history) {}

  void enter(Thread& thread, const hal::CollectiveCall& collective, const Origin& origin);
  void leave(Thread& thread, const hal::CollectiveCall& collective);
  /// The members that have yet to make the call that the thread is in.
  std::vector<int> absent(const Thread& thread, const hal::CollectiveCall& collective);

 private:
  struct Meeting {
    hal::CollectiveCall first;
    Origin origin;
    Clock entered{};
    Clock from_root{};
    int left = 0;
  };

  struct Member {
    std::uint64_t calls = 0;
    Origin last{};
    /// Nothing while it is in a call.
    std::optional<Epoch> finished{};
  };

  struct Team {
    std::map<std::uint64_t, Meeting> meetings;
    std::map<std::uint32_t, Member> members;
  };

  Team& team_of(const Thread& thread, const hal::CollectiveCall& collective);
  void note(const Thread& thread, Step::Kind kind, const Team& team, const Member& member);

  Findings* findings_;
  MemoryMap* memory_;
  History* history_;
  std::map<std::tuple<int, int, int, int, bool, std::uint64_t>, Team> teams_;
};

}  // namespace belfry::sim::check
