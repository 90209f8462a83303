// The bootstrap of a job that spans hosts, on loopback and with no launcher to end its PEs for it.
#include <fmt/core.h>

#include <deque>
#include <map>

#include <belfry/rendezvous.hpp>

#include "tests/cli/jobs.hpp"

namespace belfry::test::tree_test {
namespace {

struct Outcome {
  std::vector<int> statuses;
  std::string out;
  std::string err;
};

/// Each PE joins, gathers once, and takes `steps`, unless `others` has some for it.
Outcome run_tree(int pes, const std::string& steps, const std::map<int, std::string>& others = {}) {
  const UniqueId id = make_unique_id();
  std::deque<Process> processes;
  for (int rank = 0; rank < pes; ++rank) {
    const std::string& own = others.contains(rank) ? others.at(rank) : steps;
    processes.emplace_back(pe(fmt::format("join-tree={}/{} gather=1 {}", rank, pes, own)),
                           ProcessOptions{.input = {id.begin(), id.end()}});
  }
  Outcome outcome;
  for (Process& process : processes) {
    const ProcessResult result = process.wait();
    outcome.statuses.push_back(result.status);
    outcome.out += result.out;
    outcome.err += result.err;
  }
  return outcome;
}

void check_ends(const Outcome& outcome, int status, const Words& parts) {
  for (const int each : outcome.statuses) check_failure({each, "", outcome.err}, status, parts);
}

TEST_CASE("a tree of any size gathers any number of bytes in rank order") {
  for (const int pes : {1, 2, 3, 7, 9}) {
    const Outcome outcome = run_tree(pes, "gather=0 gather=13 gather=300000 gathers=20 leave");
    INFO(pes, " PEs: ", outcome.err);
    CHECK(outcome.statuses == std::vector(pes, 0));
  }
}

TEST_CASE("allgathers on a tree do not add to a PE's memory") {
  const Words bytes = split(run_tree(4, "gathers=50 gathers=500 leave",
                                     {{2, "gathers=50 heap-in-use gathers=500 heap-in-use leave"}})
                                .out,
                            '\n');
  REQUIRE(bytes.size() == 2);
  CHECK(std::stol(bytes[1]) - std::stol(bytes[0]) < 4096);
}

TEST_CASE("a tree shows one cause when all its PEs fail, and all have its status") {
  check_ends(run_tree(6, "end=5"), 5, {"gave up"});
  check_ends(run_tree(6, "hang", {{3, "end=6"}}), 6, {"PE 3 gave up"});
  const Outcome orderly = run_tree(4, "hang", {{3, "global-exit=0"}});
  CHECK(orderly.statuses == std::vector(4, 0));
  CHECK(orderly.err.empty());
}

TEST_CASE("a killed root, inner PE or leaf stops the rest of a tree and is named once") {
  for (const int victim : {0, 2, 3}) {
    Outcome outcome = run_tree(5, "hang", {{victim, "raise=9"}});
    outcome.statuses.erase(outcome.statuses.begin() + victim);
    check_ends(outcome, 1, {fmt::format("PE {} exited, was killed", victim)});
  }
}

TEST_CASE("PEs of a tree that make different calls are told so") {
  check_ends(run_tree(4, "gather=4 hang", {{3, "gather=8 hang"}}), 1, {"different collective"});
  check_ends(run_tree(2, "gather=4", {{0, "leave"}}), 1, {"PE 0 has finalized, but PE 1 waits"});
  const Outcome early = run_tree(2, "gather=4", {{1, "leave"}});
  check_failure({early.statuses[0], "", early.err}, 1, {"PE 1 has finalized, but PE 0 waits"});
}

}  // namespace
}  // namespace belfry::test::tree_test
