// Whole jobs under `belfry run --nic verbs`.
#include <doctest/doctest.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <string>
#include <vector>

#include "tests/support/process.hpp"

namespace belfry::test {
namespace {

using Words = std::vector<std::string>;

/// Under a virtual device with `device`'s options, if there are any.
ProcessResult run_job(const Words& rest, const Words& device = {}) {
  Words command;
  if (!device.empty()) {
    command = {BELFRY_TOOL, "vnic"};
    command.insert(command.end(), device.begin(), device.end());
    command.emplace_back("--");
  }
  command.insert(command.end(),
                 {BELFRY_TOOL, "run", "-n", "3", "--nic", "verbs", "--pes-per-node", "1"});
  command.insert(command.end(), rest.begin(), rest.end());
  return run_process(command, {.limit = std::chrono::minutes{6}});
}

void check_passes(const ProcessResult& result) {
  CHECK_MESSAGE(result.status == 0, result.out, result.err);
}

void check_fails(const ProcessResult& result, int status, const Words& parts) {
  INFO(result.err);
  CHECK(result.status == status);
  CHECK(std::ranges::count(result.err, '\n') == 1);
  for (const std::string& part : parts) CHECK_MESSAGE(result.err.find(part) != part.npos, part);
}

TEST_CASE("the conformance suite passes over RC and DC") {
  for (const std::string transport : {"rc", "dc"}) {
    const ProcessResult result = run_job({"--transport", transport, CONFORMANCE});
    check_passes(result);
    CHECK(result.out.find("Status: SUCCESS") != std::string::npos);
  }
}

TEST_CASE("variables and constants are symmetric in an executable with holes") {
  check_passes(run_job({VERBS_PE, "variables"}));
}

TEST_CASE("L14: a killed PE is named") {
  check_fails(run_job({VERBS_PE, "die"}), 128 + SIGKILL, {"PE 1"});
}

TEST_CASE("L14: PEs that only wait on a flag name a dead peer that the launcher knows nothing of") {
  check_fails(run_job({VERBS_PE, "vanish"}), 1, {"PE 1 does not answer"});
}

TEST_CASE("L14: a key revoked during a wait is the cause, not the flushes after it") {
  for (const std::string transport : {"rc", "dc"}) {
    check_fails(run_job({"--transport", transport, VERBS_PE, "revoke"}), 1,
                {"PE 0: WQE ", " of QP 0x", "remote access error", "PE 1 refused key"});
  }
}

TEST_CASE("L14: a queue pair that fails during a wait ends the job") {
  check_fails(run_job({VERBS_PE, "fail-queues"}), 1, {"PE 0", "PE 1"});
}

TEST_SUITE("set-up") {
  TEST_CASE("L15: a link-local GID listed first and a moved partition key are no obstacle") {
    const Words job{VERBS_PE, "variables"};
    check_passes(run_job(job, {"--link", "roce"}));
    check_passes(run_job(job, {"--pkey-index", "5"}));
  }

  TEST_CASE("L15: a port that cannot be used fails the job with the cause and the remedy") {
    const Words job{VERBS_PE, "variables"};
    check_fails(run_job(job, {"--port", "down"}), 2, {"port is down", "check the cable"});
    check_fails(run_job(job, {"--link", "roce", "--gids", "none"}), 2,
                {"no usable GID", "IP address"});
    // The virtual fabric does not route these.
    check_fails(run_job(job, {"--link", "roce", "--gids", "link-local"}), 1,
                {"self-test", "--gid-index"});
    check_fails(run_job({"--device", "mlx4_9", VERBS_PE, "variables"}, {"--port", "up"}), 2,
                {"no RDMA device mlx4_9", "--device"});
  }

  TEST_CASE("variables beyond the memlock limit are staged, but the heap is not") {
    const Words job{VERBS_PE, "variables"};
    check_passes(run_job(job, {"--memlock", "12000000"}));
    check_fails(run_job(job, {"--memlock", "2000000"}), 1, {"cannot register", "memlock"});
  }
}

}  // namespace
}  // namespace belfry::test
