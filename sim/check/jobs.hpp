// A checked run has the launcher's job, one more for each later program that a wrapper starts, and
// one for each run of a Cluster. They share no symmetric memory, so each is judged by itself.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <span>
#include <vector>

#include "sim/check/analysis.hpp"

namespace belfry::sim::check {

class Jobs {
 public:
  struct Totals {
    /// How many PEs have reported, and how many of those were built with --check.
    int pes = 0;
    int instrumented = 0;
    std::uint64_t calls = 0;
    /// Some finding may well make the run fail or hang.
    bool explain_an_end = false;
    /// History was forgotten at a limit, which may hide a race.
    bool dropped_accesses = false;
    bool dropped_updates = false;
  };

  explicit Jobs(Sources& sources) : sources_(&sources) {}

  void take(const Event& event, std::span<const std::byte> payload) {
    // A thread that a Cluster's body started may outlive the job.
    if (event.kind != Event::Kind::process && !open_.contains(event.job)) return;
    Analysis& analysis = open_.try_emplace(event.job, *sources_).first->second;
    if (event.kind == Event::Kind::job_end) {
      std::ranges::copy(analysis.findings().all(), std::back_inserter(ended_));
      open_.erase(event.job);
      return;
    }
    if (event.kind == Event::Kind::process) {
      ++totals_.pes;
      totals_.instrumented += event.flags;
    }
    if (event.kind == Event::Kind::instrumented) {
      ++totals_.instrumented;
      return;
    }
    if (event.kind == Event::Kind::call) ++totals_.calls;
    analysis.take(event, payload);
    totals_.explain_an_end = totals_.explain_an_end || analysis.findings().explain_an_end();
    totals_.dropped_accesses = totals_.dropped_accesses || analysis.dropped_accesses();
    totals_.dropped_updates = totals_.dropped_updates || analysis.dropped_updates();
  }

  [[nodiscard]] const Totals& totals() const { return totals_; }
  [[nodiscard]] std::vector<Finding> findings() const {
    std::vector<Finding> all = ended_;
    for (const auto& [job, analysis] : open_) {
      std::ranges::copy(analysis.findings().all(), std::back_inserter(all));
    }
    return all;
  }

 private:
  Sources* sources_;
  std::map<std::uint16_t, Analysis> open_;
  std::vector<Finding> ended_;
  Totals totals_;
};

}  // namespace belfry::sim::check
