// Puts a race in words: its class, the chain of order that does exist, and where to mend it.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "sim/check/shadow.hpp"

namespace belfry::sim::check {

struct Race {
  Place place;
  std::uint64_t bytes;
  Access earlier;
  Epoch epoch;  ///< That of the thread whose part in `earlier` is not ordered.
  Access later;
  /// The earlier access is an operation's, and its issue is ordered before the later access.
  bool issued_before = false;
};

class RaceReport {
 public:
  RaceReport(Findings& findings, MemoryMap& memory, Threads& threads)
      : findings_(&findings), memory_(&memory), threads_(&threads) {}

  /// Each pair of sites is reported once, by the race whose threads are furthest apart. So the
  /// remedy has a scope that does for them all.
  void add(const Race& race);
  /// A compiler may make many copies of a statement.
  [[nodiscard]] bool is_one_statement(const Race& race) const;

 private:
  using Hops = std::vector<History::Hop>;

  struct Reported {
    Scope apart;
    std::size_t number;
  };

  [[nodiscard]] Finding finding_for(const Race& race) const;
  [[nodiscard]] Finding::Part part(const Epoch& epoch, SiteId site, std::string what) const;
  /// Where the news of an operation leaves its PE.
  [[nodiscard]] Hops::const_iterator first_to_leave(const Hops& hops, const Epoch& issue) const;
  void blame_scopes(Finding& finding, const Race& race) const;
  bool blame_chain(Finding& finding, const Race& race, const Hops& hops) const;
  void blame_operation(Finding& finding, const Race& race, const Hops& hops) const;
  void blame_accesses(Finding& finding, const Race& race) const;

  Findings* findings_;
  MemoryMap* memory_;
  Threads* threads_;
  std::map<std::pair<SiteId, SiteId>, Reported> reported_;
};

/// Whether it may be the write that a polling loop waits for.
bool may_set_flag(const Access& access);

}  // namespace belfry::sim::check
