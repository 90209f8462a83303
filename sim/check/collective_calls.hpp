// The members of a team make the same collective calls, one at a time.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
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

  /// Takes the payload of a `members` event.
  void set_members(std::uint32_t process, std::span<const std::byte> payload);
  /// The launcher's number for PE 0 of the thread's job.
  [[nodiscard]] int first_pe(const Thread& thread) const { return process_of(thread, 0); }

 private:
  /// The launcher's number for each PE of a job.
  using Job = std::vector<std::uint16_t>;

  struct Meeting {
    hal::CollectiveCall first;
    Origin origin;
    Clock entered{};
    Clock from_root{};
    std::map<int, Clock> by_rank{};  ///< Only for a scan.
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
  /// Null for the job of all the launcher's processes.
  [[nodiscard]] const Job* job_of(const Thread& thread) const;
  [[nodiscard]] int process_of(const Thread& thread, int pe) const;
  [[nodiscard]] int rank_of(const Thread& thread, const hal::CollectiveCall& collective) const;
  void note(const Thread& thread, Step::Kind kind, const Team& team, const Member& member);

  Findings* findings_;
  MemoryMap* memory_;
  History* history_;
  std::set<Job> jobs_;
  std::map<std::uint32_t, const Job*> job_of_process_;
  std::map<std::tuple<const Job*, int, int, int, int, bool, std::uint64_t>, Team> teams_;
};

}  // namespace belfry::sim::check
