#include "src/backend/agreement.hpp"

#include <doctest/doctest.h>

#include <string_view>
#include <vector>

namespace belfry {
namespace {

/// A PE for each letter, on the host of that name.
std::vector<Standing> on(std::string_view hosts, NicKind best, NicKind asked = NicKind::automatic) {
  std::vector<Standing> all;
  for (const char host : hosts) all.push_back({{{host}, 1, 1, 1, {host}}, asked, best});
  return all;
}

doctest::String refusal(const std::vector<Standing>& all, int pes_per_node = 0) {
  return settle(all, pes_per_node, false).refusal.c_str();
}

TEST_CASE("auto takes the best NIC that every PE has") {
  std::vector<Standing> all = on("aaaa", NicKind::mlx5);
  CHECK(settle(all, 0, false).nic == NicKind::mlx5);
  for (const NicKind lesser : {NicKind::verbs, NicKind::sim, NicKind::automatic}) {
    all[2].best = all[3].best = lesser;
    const Terms terms = settle(all, 0, false);
    CHECK(terms.nic == lesser);
    CHECK(terms.weakest == 2);
    CHECK(terms.refusal.empty());
  }
}

TEST_CASE("the simulator is refused across hosts and containers, asked for or not") {
  const doctest::Contains apart("PE 0 is on a and PE 2 is on b, but the simulated NIC needs");
  CHECK(refusal(on("aabb", NicKind::sim, NicKind::sim)) == apart);
  std::vector<Standing> all = on("aabb", NicKind::verbs);
  all[3].best = NicKind::sim;
  CHECK(refusal(all) == apart);
  all = on("aa", NicKind::sim);
  all[1].host.process_namespace = 2;
  CHECK(refusal(all) == doctest::Contains("different containers"));
}

TEST_CASE("with a real NIC a host is a node if the hosts hold equal runs of ranks") {
  for (const auto& [hosts, pes] : {std::pair{"aaa", 3}, {"aabb", 2}, {"aaabbbc", 3}, {"abc", 1}}) {
    const Terms terms = settle(on(hosts, NicKind::verbs), 0, false);
    CHECK(terms.pes_per_node == pes);
    CHECK(terms.note + terms.refusal == "");
  }
  for (const char* hosts : {"abab", "abb", "aabccc", "aabbaa", "aabbbb"}) {
    const Terms terms = settle(on(hosts, NicKind::mlx5), 0, false);
    CHECK(terms.pes_per_node == 1);
    CHECK_FALSE(terms.note.empty());
    CHECK(terms.refusal.empty());
  }
}

TEST_CASE("the simulator has a node for each PE, unless auto chose it for a real GPU") {
  CHECK(settle(on("aaa", NicKind::sim), 0, false).pes_per_node == 1);
  CHECK(settle(on("aaa", NicKind::sim), 0, true).pes_per_node == 3);
  CHECK(settle(on("aaa", NicKind::sim, NicKind::sim), 0, true).pes_per_node == 1);
}

TEST_CASE("a node that is asked for may be part of a host, but may not span two") {
  const std::vector<Standing> all = on("aaaabbbb", NicKind::verbs);
  for (const int pes : {1, 2, 4}) {
    CHECK(settle(all, pes, false).pes_per_node == pes);
    CHECK(refusal(all, pes) == "");
  }
  CHECK(refusal(all, 3) == doctest::Contains("PE 3 is on a and PE 4 is on b"));
  CHECK(refusal(all, 100) == doctest::Contains("BELFRY_PES_PER_NODE"));
}

}  // namespace
}  // namespace belfry
