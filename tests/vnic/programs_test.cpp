// The `belfry vnic` command, and the distribution's own verbs programs under it.
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "tests/vnic/both_ends.hpp"
#include "tests/vnic/under_vnic.hpp"

namespace belfry::test::programs_test {
namespace {

ProcessResult vnic(const Words& words) { return run_process(tool("vnic") + words); }

const BothEnds on_roce{.environment = {"BELFRY_VNIC_LINK=roce"}};

TEST_SUITE_BEGIN("programs");

TEST_CASE("ibv_devinfo shows one active port of the kind asked for") {
  const ProcessResult infiniband = vnic({"--", "ibv_devinfo", "-v"});
  CHECK(infiniband.status == 0);
  CHECK(contains(infiniband.out, "PORT_ACTIVE"));
  CHECK(contains(infiniband.out, "ATOMIC_HCA"));
  const ProcessResult roce = vnic({"--link", "RoCE", "ibv_devinfo", "-v"});
  CHECK(roce.status == 0);
  CHECK(contains(roce.out, "Ethernet"));
  CHECK(contains(roce.out, "::ffff:198.18.0.1, RoCE v2"));
}

TEST_CASE("the ping-pong programs succeed") {
  check_both_ends({"ibv_rc_pingpong", "-n", "20", "-c"});
  check_both_ends({"ibv_rc_pingpong", "-n", "20", "-e"});
  check_both_ends({"ibv_rc_pingpong", "-n", "20", "-g", "3"}, on_roce);
  check_both_ends({"ibv_srq_pingpong", "-n", "40", "-c"});
}

TEST_CASE("the perftest programs succeed") {
  for (const std::string verb : {"write", "read", "send", "atomic"}) {
    for (const char* measure : {"_bw", "_lat"})
      check_both_ends({"ib_" + verb + measure, "-F", "-n", "10"});
  }
  check_both_ends({"ib_write_bw", "-F", "-n", "10", "-c", "DC"});
  check_both_ends({"ib_write_bw", "-F", "-n", "10", "-c", "DC"}, on_roce);
}

TEST_CASE("the command's status is passed on") {
  CHECK(vnic({"--", "sh", "-c", "exit 7"}).status == 7);
  CHECK(vnic({"--", "sh", "-c", "kill -TERM $$"}).status == 128 + SIGTERM);
  const ProcessResult missing = vnic({"--", "no-such-program"});
  CHECK(missing.status == 127);
  CHECK(contains(missing.err, "not in PATH"));
}

TEST_CASE("bad options are refused with what is accepted") {
  const auto refusal = [](const Words& words) {
    const ProcessResult result = vnic(words);
    CHECK(result.status == 2);
    return result.err;
  };
  CHECK(contains(refusal({}), "give a command"));
  CHECK(contains(refusal({"--link", "iwarp", "true"}), "infiniband or roce"));
  CHECK(contains(refusal({"--lnik", "roce", "true"}), "did you mean --link"));
  CHECK(contains(refusal({"--fault", "revoke", "true"}), "revoke:wqe=N"));
  CHECK(contains(refusal({"--fault", "revok:wqe=2", "true"}), "did you mean revoke?"));
  CHECK(contains(refusal({"--fault", "wrap", "true"}), "belfry run --fault"));
  CHECK(contains(refusal({"--devices", "17", "true"}), "1 to 16"));
  CHECK(contains(refusal({"--gids", "none", "true"}), "--link roce"));
}

TEST_CASE("the partition table and the memlock limit are as asked") {
  const ProcessResult result =
      vnic({"--pkey-index", "2", "--memlock", "32K", "sh", "-c",
            "cd $SYSFS_PATH/class/infiniband/mlx5_0/ports/1/pkeys; cat 0 1 2; ulimit -l"});
  CHECK(result.out == "0x7fff\n0x0000\n0xffff\n32\n");
}

TEST_CASE("several devices are at PCI places of their own in /sys") {
  const char* script =
      "ls /sys/class/infiniband; cat "
      "/sys/bus/pci/devices/be1f:02:00.0/vendor; ibv_devinfo";
  const ProcessResult result = vnic({"--devices", "3", "sh", "-c", script});
  CHECK(result.out.starts_with("mlx5_0\nmlx5_1\nmlx5_2\n0x15b3\n"));
  CHECK(contains(result.out, "port_lid:\t\t3"));
  const std::string place = std::filesystem::canonical("/sys/class/infiniband/mlx5_0/device");
  CHECK(place.starts_with("/sys/devices/"));
  CHECK(place.ends_with("/be1f:00:00.0"));
}

TEST_CASE("any program's traffic is printed and traced, and the trace replays") {
  const std::filesystem::path folder = std::getenv("SYSFS_PATH");
  const std::string trace = folder / "Run.trace";
  const std::string timeline = folder / "run.json";
  const ProcessResult run =
      vnic({"--wire", "--trace", trace, "--fault", "delay:20us", "--seed", "7", "--",
            std::filesystem::read_symlink("/proc/self/exe"), "--test-suite=transports"});
  REQUIRE_MESSAGE(run.status == 0, run.out);
  CHECK(contains(run.err, "send 100 B, local"));
  CHECK(contains(run.err, "change key"));
  const std::string replayed =
      check_success(run_process(tool("replay") + Words{trace, "--timeline", timeline}));
  CHECK(contains(replayed, "of 1 ports"));
  CHECK(contains(replayed, "the run failed: LID 1: WQE"));
  CHECK(replayed.ends_with("no difference\n"));
  std::ifstream drawn(timeline);
  CHECK(contains(std::string(std::istreambuf_iterator<char>(drawn), {}), "send from LID 1"));
}

TEST_CASE("--explain tells of a doorbell that finds the record unchanged") {
  const ProcessResult run = vnic(
      {"--explain", std::filesystem::read_symlink("/proc/self/exe"), "--test-case=a doorbell*"});
  CHECK(run.status == 0);
  CHECK(lines_with(run.err, "the send record is unchanged") == 1);
}

TEST_CASE("no process or file is left, however it ends") {
  for (const int signal : {0, SIGTERM, SIGKILL}) {
    CAPTURE(signal);
    Process command({BELFRY_TOOL, "vnic", "sh", "-c",
                     R"(sleep 600 & echo $!; echo "$SYSFS_PATH"; [ $0 = 0 ] || wait)",
                     std::to_string(signal)});
    const std::string said = command.await_lines(2);
    kill(command.id(), signal);
    CHECK(command.wait().status == (signal == 0 ? 0 : 128 + signal));
    const std::string folder = said.substr(said.find('/'), said.size() - said.find('/') - 1);
    CHECK(kill(std::stoi(said), 0) == -1);
    CHECK(access(folder.c_str(), F_OK) == -1);
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace belfry::test::programs_test
