// The mlx5 backend on unmodified libibverbs and libmlx5, under `belfry vnic`.
#include <fmt/core.h>

#include <csignal>
#include <set>
#include <string>
#include <utility>

#include "tests/vnic/under_vnic.hpp"

namespace belfry::test::jobs_test {
namespace {

Words mlx5_job(const std::string& device, const std::string& options, const Words& program) {
  return under_vnic(device, job(3, split("--nic mlx5 --pes-per-node 1 " + options, ' ') + program));
}

/// With few contexts, since most cases are about start-up.
Words scenario(const std::string& device, const std::string& options, const char* what) {
  return mlx5_job(device, "--contexts 1 --host-contexts 1 --owned-contexts 0 " + options, pe(what));
}

/// A put with a signal takes one doorbell, as does each get or fetch. A wait and a test take none.
constexpr const char* without_flush = "doorbells 1 0 0 1 1 1";
/// A ring of two WQEBBs cannot hold the put and its signal together.
constexpr const char* with_tiny_ring = "doorbells 2 0 0 1 1 1";
constexpr const char* with_flush = "doorbells 1 1 1 2 2 2";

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
        CHECK(
            lines_with(
                check_exchange(scenario("--link " + link, options, "ordered"), with_tiny_ring).err,
                "cannot map") == 0);
      }
    }
  }
}

TEST_CASE("waits, tests, gets, fetches and quiet flush only a heap in a GPU that needs it") {
  check_exchange(scenario("", "--heap-memory gpu --transport rc", "unordered"), with_flush);
  check_exchange(scenario("", "--heap-memory gpu --transport dc", "unordered"), with_flush);
  check_exchange(scenario("", "--heap-memory host", "unordered"));
}

TEST_CASE("the verbs NIC flushes likewise where its device writes to the GPU") {
  check_exchange(scenario("", "--nic verbs --heap-memory gpu", "unordered"), with_flush);
  check_exchange(scenario("", "--nic verbs --heap-memory gpu", "ordered"));
  check_exchange(scenario("", "--nic verbs --heap-memory host", "unordered"));
}

TEST_CASE("the simulated NIC serves rings in a GPU's memory too") {
  const auto command = [](const std::string& options) {
    return job(
        3, split("--nic sim --ring-memory gpu --heap-memory gpu " + options, ' ') + pe("ordered"));
  };
  check_exchange(command("--transport rc"));
  check_exchange(command("--transport dc --queue-depth 2 --fault delay:50us"), with_tiny_ring);
}

TEST_CASE("auto picks mlx5 and says so") {
  const ProcessResult result = check_exchange(scenario("", "--nic auto", "ordered"));
  CHECK(lines_with(result.err, "using mlx5 on mlx5_0 port 1") == 1);
  CHECK(contains(check_success(run_process(under_vnic("", tool("info")))), "auto picks mlx5"));
}

TEST_CASE("a PE that is killed while the others wait is named") {
  Process launcher(scenario("", "", "wait"));
  const std::string last = sorted_lines(launcher.await_lines(3)).at(2);
  REQUIRE(kill(std::stoi(split(last, ' ').at(1)), SIGKILL) == 0);
  const ProcessResult result = launcher.wait();
  CHECK(result.status != 0);
  check_failure(result, result.status, {"PE 2"});
}

TEST_CASE("a PE that sends nothing learns from its NIC alone that a peer has died") {
  const std::string out = check_success(run_process(under_vnic("", pe("orphan"))));
  CHECK_MESSAGE(contains(out, "PE 1 no longer answers on QP"), out);
}

TEST_CASE("a revoked key ends a wait with the peer, the QP and the first error") {
  for (const char* options :
       {"--heap-memory host --transport rc", "--heap-memory host --transport dc"}) {
    for (const char* what : {"revoked-wait", "revoked-get", "revoked-kernel"}) {
      check_failure(run_process(scenario("", options, what)), 1,
                    {"PE 0: WQE", "of QP 0x", "to PE 1 failed with remote access error"});
    }
  }
}

TEST_CASE("a link-local GID that is listed first is passed over") {
  const Words command = scenario("--link roce", "--nic auto --transport dc", "ordered");
  CHECK(lines_with(check_exchange(command).err, "(RoCE v2, GID 3, ") == 1);
}

// The virtual fabric does not route link-local addresses.
TEST_CASE("the self-test stops a job whose PEs cannot reach each other") {
  check_failure(run_process(scenario("--link roce --gids link-local", "", "ordered")), 1,
                {"self-test: from PE 0 to PE 1, a write failed", "--gid-index"});
}

TEST_CASE("one PE whose port is down stops the job, and is named") {
  const Words program =
      shell(R"([ "$BELFRY_RANK" = 1 ] && export BELFRY_VNIC_PORT=down; exec "$@")", pe("ordered"));
  check_failure(run_process(mlx5_job("", "", program)), 1, {"PE 1: ", "the port is down"});
}

TEST_CASE("a partition key that is not at index 0 is found") {
  for (const std::string transport : {"rc", "dc"}) {
    check_exchange(
        scenario("--pkey-index 5", "--ring-memory gpu --transport " + transport, "ordered"));
  }
}

TEST_CASE("a port that cannot be used stops the job with the remedy, which info gives too") {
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

TEST_CASE("a host thread rings for a GPU that cannot map the doorbell, and says so") {
  for (const std::string memory : {"host", "gpu"}) {
    const Words command = scenario("", "--ring-memory " + memory, "no-doorbell");
    CHECK(lines_with(check_exchange(command).err, "so a host thread rings it") == 3);
  }
  const Words asked = scenario("", "--doorbell-relay", "no-doorbell");
  CHECK(lines_with(check_exchange(asked).err, "cannot map") == 0);
}

TEST_CASE("GPU memory that the card cannot reach stops the job with the remedy") {
  check_failure(
      run_process(scenario("--gpu-memory off", "--ring-memory host --heap-memory gpu", "ordered")),
      1, {"cannot reach GPU memory", "nvidia-peermem", "--heap-memory host"});
  check_failure(run_process(scenario("--gpu-memory off", "--ring-memory gpu", "ordered")), 1,
                {"cannot reach GPU memory", "nvidia-peermem", "--ring-memory host"});
}

constexpr const char* queue_in_gpu = "ring in GPU memory, record in GPU memory, CQ in GPU memory";
constexpr const char* heap_address = "at 0x100000000000";

TEST_CASE(
    "kernels' queues are in GPU memory by default, and one line says what a heap there gains") {
  const std::string log = check_exchange(scenario("--log", "", "ordered")).err;
  // Each PE has two contexts with a queue to each PE, and eight queues for the self-test.
  CHECK(lines_with(log, queue_in_gpu) == 3 * (2 * 3 + 8));
  CHECK(lines_with(log, std::string("host memory ") + heap_address) == 3 * 2);
  CHECK(lines_with(log, " 0 copies") == 0);
  CHECK(lines_with(log, "--heap-memory gpu gives") == 1);
  CHECK(lines_with(check_exchange(scenario("", "--heap-memory host", "ordered")).err,
                   "--heap-memory") == 0);
}

TEST_CASE("the heap is in GPU memory by default where the host can load and store it") {
  CHECK(lines_with(check_exchange(scenario("", "", "large-bar")).err, "--heap-memory") == 0);
}

TEST_CASE("a dma-buf is used where the GPU exports one, and needs no copies") {
  const std::string log = check_exchange(scenario("--log", "--heap-memory gpu", "dma-buf")).err;
  CHECK(lines_with(log, "CQ in GPU memory (dma-buf)") == 3 * (2 * 3 + 8));
  CHECK(lines_with(log, std::string("GPU memory (dma-buf) ") + heap_address) == 3 * 2);
  CHECK(lines_with(log, "with 0 copies from GPU memory and 0 to it") == 3);
}

TEST_CASE("one line says why kernels' rings stay in host memory") {
  for (const auto& [device, reason] :
       {std::pair("--gpu-memory off", "nvidia-peermem"), std::pair("--devx off", "has no DEVX")}) {
    const std::string log =
        check_exchange(scenario(device + std::string(" --log"), "", "ordered")).err;
    CHECK(lines_with(log, "rings are in host memory") == 1);
    CHECK(lines_with(log, reason) == 1);
    CHECK(lines_with(log, queue_in_gpu) == 0);
  }
}

TEST_CASE("auto says why it takes verbs where there is an mlx5 device") {
  const std::string log =
      check_exchange(scenario("--devx off", "--nic auto --transport dc", "ordered")).err;
  CHECK(lines_with(log, "because the mlx5 NIC cannot run: mlx5_0 has no DEVX, which DC needs") ==
        1);
}

TEST_CASE("the self-test stops a job whose GPU cannot ring, or whose memory the card misses") {
  for (const std::string transport : {"rc", "dc"}) {
    const std::string options = "--heap-memory gpu --transport " + transport;
    check_failure(
        run_process(scenario("", options + " --ring-memory host", "wrong-dma-buf")), 1,
        {"from a kernel of PE 0 to PE 1, a write left the wrong data", "--heap-memory host"});
  }
  check_failure(run_process(scenario("", "--heap-memory host --ack-timeout 14 --retry-count 5",
                                     "dead-doorbell")),
                1, {"from a kernel of PE 0 to PE 1, a write never completed", "--doorbell-relay"});
}

TEST_CASE("every queue gets the service level, traffic class, time-out and retries") {
  for (const std::string nic : {"mlx5", "verbs"}) {
    const std::string log =
        check_exchange(
            scenario("--log --link roce",
                     "--nic " + nic +
                         " --service-level 3 --traffic-class 104 --ack-timeout 22 --retry-count 5",
                     "ordered"))
            .err;
    CHECK(lines_with(log, "is ready") >= 3 * 3);
    CHECK(lines_with(log, "service level 3, traffic class 104, time-out 22, 5 retries") ==
          lines_with(log, "is ready"));
  }
  const std::string log =
      check_exchange(scenario("--log", "--transport dc --service-level 9", "ordered")).err;
  CHECK(lines_with(log, "is ready") > 0);
  CHECK(lines_with(log, "service level 9, traffic class 0, time-out 20, 7 retries") ==
        lines_with(log, "is ready"));
  check_failure(run_process(scenario("--link roce", "--service-level 8", "ordered")), 2,
                {"Ethernet has no priority 8"});
}

TEST_CASE("queues on RoCE spread over UDP ports and over a bond's ports, unless that is off") {
  const auto udp_ports = [](const std::string& log) {
    std::set<int> ports;
    for (const std::string& line : split(log, '\n')) {
      const std::size_t at = line.find("UDP port ");
      if (at != std::string::npos && contains(line, "LID 2:"))
        ports.insert(std::stoi(line.substr(at + 9)));
    }
    return ports;
  };
  const std::string spread =
      check_exchange(scenario("--log --link roce --bond", "", "ordered")).err;
  REQUIRE(udp_ports(spread).size() > 10);
  CHECK(*udp_ports(spread).begin() >= 0xc000);
  CHECK(lines_with(spread, "port 1 of the bond") >= 3 * 3);
  CHECK(lines_with(spread, "port 2 of the bond") >= 3 * 3);
  const std::string plain =
      check_exchange(scenario("--log --link roce --bond", "--spread-paths=off", "ordered")).err;
  CHECK(udp_ports(plain).size() <= 3);
  CHECK(lines_with(plain, "of the bond") == 0);
}

TEST_CASE("the heap has relaxed keys beside its strict ones, unless fences do not wait") {
  const std::string relaxed = heap_address + std::string(", with relaxed ordering");
  for (const std::string nic : {"--nic mlx5", "--nic verbs"}) {
    CHECK(lines_with(check_exchange(scenario("--log", nic, "ordered")).err, relaxed) == 3);
    for (const char* off : {" --relaxed-ordering=off", " --queue-order"}) {
      CHECK(lines_with(check_exchange(scenario("--log", nic + off, "ordered")).err,
                       "with relaxed") == 0);
    }
  }
}

TEST_CASE("by default a PE has sixteen RC queue pairs to each peer") {
  // Besides those, the two self-tests make ten and the watcher two.
  CHECK(lines_with(check_exchange(mlx5_job("--log", "", pe("ordered"))).err, "is ready") ==
        3 * (16 * 3 + 12));
  CHECK(lines_with(check_exchange(
                       mlx5_job("--log", "--context-queues 1 --owned-contexts 0", pe("ordered")))
                       .err,
                   "is ready") == 3 * (4 * 3 + 12));
}

TEST_CASE("a host may have pages of 64 KiB") {
  const Words program = shell(R"(export LD_PRELOAD="$LD_PRELOAD:$1"; shift; exec "$@")",
                              Words{LARGE_PAGES} + pe("ordered"));
  for (const char* options :
       {"--ring-memory host", "--heap-memory gpu --transport dc", "--nic verbs"}) {
    const std::string log =
        check_exchange(mlx5_job("--log", options + std::string(" --context-queues 1"), program))
            .err;
    CHECK(lines_with(log, "has 65536 bytes of host memory at 0x600000000000") >= 3);
  }
}

}  // namespace
}  // namespace belfry::test::jobs_test
