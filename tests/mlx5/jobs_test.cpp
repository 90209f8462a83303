// The mlx5 backend on unmodified libibverbs and libmlx5, under `belfry vnic`.
#include <fmt/core.h>

#include <csignal>

#include "tests/vnic/under_vnic.hpp"

namespace belfry::test {
namespace {

Words mlx5_job(const std::string& device, const std::string& options, const Words& program) {
  return under_vnic(device, job(3, split("--nic mlx5 --pes-per-node 1 " + options, ' ') + program));
}

/// With few contexts, since most cases are about start-up.
Words scenario(const std::string& device, const std::string& options, const char* what) {
  return mlx5_job(device, "--contexts 1 --host-contexts 1 " + options, pe(what));
}

/// A put with a signal takes two doorbells, a wait and a test none, and each get one.
constexpr const char* without_flush = "doorbells 2 0 0 1 1";
constexpr const char* with_flush = "doorbells 2 1 1 2 2";

ProcessResult check_exchange(const Words& command, const char* doorbells = without_flush) {
  ProcessResult result = run_process(command);
  INFO(result.out, result.err);
  CHECK(result.status == 0);
  CHECK(lines_with(result.out, doorbells) == 3);
  return result;
}

TEST_CASE("a GPU maps each doorbell page once, with any transport, link and kind of ring") {
  for (const std::string link : {"infiniband", "roce"}) {
    for (const std::string transport : {"rc", "dc"}) {
      for (const std::string memory : {"host", "gpu"}) {
        INFO(link, " ", transport, " ", memory);
        const std::string options =
            fmt::format("--queue-depth 2 --transport {0} --ring-memory {1} --heap-memory {1}",
                        transport, memory);
        CHECK(lines_with(check_exchange(scenario("--link " + link, options, "ordered")).err,
                         "cannot map") == 0);
      }
    }
  }
}

TEST_CASE("waits, tests, gets and quiet flush only a heap in a GPU that needs it") {
  check_exchange(scenario("", "--heap-memory gpu --transport rc", "unordered"), with_flush);
  check_exchange(scenario("", "--heap-memory gpu --transport dc", "unordered"), with_flush);
  check_exchange(scenario("", "--heap-memory host", "unordered"));
}

TEST_CASE("the verbs NIC flushes likewise where its device writes to the GPU") {
  check_exchange(scenario("", "--nic verbs --heap-memory gpu", "unordered"), with_flush);
  check_exchange(scenario("", "--nic verbs --heap-memory gpu", "ordered"));
  check_exchange(scenario("", "--nic verbs --heap-memory host", "unordered"));
}

TEST_CASE("auto picks mlx5 and says so") {
  const ProcessResult result = check_exchange(scenario("", "--nic auto", "ordered"));
  CHECK(lines_with(result.err, "using mlx5 on mlx5_0 port 1") == 1);
  CHECK(contains(check_success(run_process(under_vnic("", tool("info")))), "auto picks mlx5"));
}

TEST_CASE("L14: a PE that is killed while the others wait is named") {
  Process launcher(scenario("", "", "wait"));
  const std::string last = sorted_lines(launcher.await_lines(3)).at(2);
  REQUIRE(kill(std::stoi(split(last, ' ').at(1)), SIGKILL) == 0);
  const ProcessResult result = launcher.wait();
  CHECK(result.status != 0);
  check_failure(result, result.status, {"PE 2"});
}

TEST_CASE("L14: a PE that sends nothing learns from its NIC alone that a peer has died") {
  const std::string out = check_success(run_process(under_vnic("", pe("orphan"))));
  CHECK_MESSAGE(contains(out, "PE 1 no longer answers on QP"), out);
}

TEST_CASE("L14: a revoked key ends a wait with the peer, the QP and the first error") {
  for (const char* options : {"--transport rc", "--transport dc"}) {
    for (const char* what : {"revoked-wait", "revoked-get"}) {
      check_failure(run_process(scenario("", options, what)), 1,
                    {"PE 0: WQE", "of QP 0x", "to PE 1 failed with remote access error"});
    }
  }
}

TEST_CASE("L15: a link-local GID that is listed first is passed over") {
  const Words command = scenario("--link roce", "--nic auto --transport dc", "ordered");
  CHECK(lines_with(check_exchange(command).err, "(RoCE v2, GID 3, ") == 1);
}

// The virtual fabric does not route link-local addresses.
TEST_CASE("L15: the self-test stops a job whose PEs cannot reach each other") {
  check_failure(run_process(scenario("--link roce --gids link-local", "", "ordered")), 1,
                {"self-test: from PE 0 to PE 1, a write failed", "--gid-index"});
}

TEST_CASE("L15: one PE whose port is down stops the job, and is named") {
  const Words program =
      shell(R"([ "$BELFRY_RANK" = 1 ] && export BELFRY_VNIC_PORT=down; exec "$@")", pe("ordered"));
  check_failure(run_process(mlx5_job("", "", program)), 1, {"PE 1: ", "the port is down"});
}

TEST_CASE("L15: a partition key that is not at index 0 is found") {
  for (const std::string transport : {"rc", "dc"}) {
    check_exchange(
        scenario("--pkey-index 5", "--ring-memory gpu --transport " + transport, "ordered"));
  }
}

TEST_CASE("L15: a port that cannot be used stops the job with the remedy, which info gives too") {
  struct Case {
    const char* device;
    const char* options;
    const char* remedy;
    int status = 2;  ///< The launcher finds most of these before it starts a PE.
  };
  for (const Case& each :
       {Case{"--port down", "", "the port is down; check the cable"},
        Case{"--link roce --gids none", "", "give its interface an IP address"},
        Case{"", "--partition-key 0x1234", "no full member of partition 0x1234; set"},
        Case{"--memlock 65536", "", "ulimit -l unlimited", 1}}) {
    INFO(std::string(each.remedy));
    check_failure(run_process(scenario(each.device, each.options, "ordered")), each.status,
                  {each.remedy});
    const Words info = under_vnic(each.device, tool("info") + split(each.options, ' '));
    CHECK(contains(check_success(run_process(info)), each.remedy));
  }
}

TEST_CASE("L15: a host thread rings for a GPU that cannot map the doorbell, and says so") {
  for (const std::string memory : {"host", "gpu"}) {
    const Words command = scenario("", "--ring-memory " + memory, "no-doorbell");
    CHECK(lines_with(check_exchange(command).err, "so a host thread rings it") == 3);
  }
  const Words asked = scenario("", "--doorbell-relay", "no-doorbell");
  CHECK(lines_with(check_exchange(asked).err, "cannot map") == 0);
}

TEST_CASE("L15: GPU memory that the card cannot reach stops the job with the remedy") {
  check_failure(run_process(scenario("", "--heap-memory gpu", "no-memory")), 1,
                {"cannot reach GPU memory", "nvidia-peermem", "--heap-memory host"});
}

}  // namespace
}  // namespace belfry::test
