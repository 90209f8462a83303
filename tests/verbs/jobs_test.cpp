// Whole jobs under `belfry run --nic verbs`.
#include <chrono>
#include <csignal>

#include "tests/vnic/under_vnic.hpp"

namespace belfry::test::jobs_test {
namespace {

Words verbs_job(const Words& rest) {
  return job(3, split("--nic verbs --pes-per-node 1", ' ') + rest);
}

/// On whichever device is there, which may be in a slow VM.
ProcessResult run_job(const Words& rest) {
  return run_process(verbs_job(rest), {.limit = std::chrono::minutes{10}});
}

ProcessResult run_on_vnic(const std::string& device, const Words& rest = {VERBS_PE, "variables"}) {
  return run_process(under_vnic(device, verbs_job(rest)), {.limit = std::chrono::minutes{4}});
}

TEST_CASE("the conformance suite passes over RC") {
  check_conforms(run_job({"--transport", "rc", CONFORMANCE}), 3);
}

TEST_CASE("variables and constants are symmetric in an executable with holes") {
  check_success(run_job({VERBS_PE, "variables"}));
}

TEST_CASE("a killed PE is named") {
  check_failure(run_job({VERBS_PE, "die"}), 128 + SIGKILL, {"PE 1"});
}

TEST_CASE("PEs that only wait on a flag name a dead peer that the launcher knows nothing of") {
  check_failure(run_job({VERBS_PE, "vanish"}), 1, {"PE 1 does not answer"});
}

TEST_CASE("a key revoked during a wait is the cause, not the flushes after it") {
  for (const std::string transport : {"rc", "dc"}) {
    check_failure(run_job({"--transport", transport, VERBS_PE, "revoke"}), 1,
                  {"PE 0: WQE ", " of QP 0x", "remote access error", "PE 1 refused key"});
  }
}

TEST_CASE("a queue pair that fails during a wait ends the job") {
  check_failure(run_job({VERBS_PE, "fail-queues"}), 1, {"PE 0", "PE 1"});
}

TEST_SUITE("own-device") {
  // The proxy plays DC on the same connections, so a device sees no difference.
  TEST_CASE("the conformance suite passes over DC") {
    check_conforms(run_on_vnic("--link roce", {"--transport", "dc", CONFORMANCE}), 3);
  }

  TEST_CASE("a link-local GID listed first and a moved partition key are no obstacle") {
    check_success(run_on_vnic("--link roce"));
    check_success(run_on_vnic("--pkey-index 5"));
  }

  TEST_CASE("a port that cannot be used fails the job with the cause and the remedy") {
    check_failure(run_on_vnic("--port down"), 2, {"port is down", "check the cable"});
    check_failure(run_on_vnic("--link roce --gids none"), 2, {"no usable GID", "IP address"});
    // The virtual fabric does not route these.
    check_failure(run_on_vnic("--link roce --gids link-local"), 1, {"self-test", "--gid-index"});
    check_failure(run_on_vnic("", {"--device", "mlx4_9", VERBS_PE, "variables"}), 2,
                  {"no RDMA device mlx4_9", "--device"});
  }

  TEST_CASE("variables beyond the memlock limit are staged, but the heap is not") {
    check_success(run_on_vnic("--memlock 12000000"));
    check_failure(run_on_vnic("--memlock 2000000"), 1, {"cannot register", "memlock"});
  }
}

}  // namespace
}  // namespace belfry::test::jobs_test
