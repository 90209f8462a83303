// The `belfry vnic` command, and the distribution's own verbs programs under it.
#include <unistd.h>

#include <csignal>

#include "tests/cli/jobs.hpp"

namespace belfry::test::programs_test {
namespace {

ProcessResult vnic(const Words& words) { return run_process(tool("vnic") + words); }

void check_both_ends(Words command, const std::string& link = "infiniband") {
  INFO(command.front(), " ", command.back(), " on ", link);
  const ProcessOptions options{
      .environment = {std::string("LD_PRELOAD=" LOOPBACK_LIBRARY ":") + std::getenv("LD_PRELOAD"),
                      "BELFRY_VNIC_LINK=" + link}};
  Process server(command, options);
  const std::string announcement = "listening on port ";
  std::string said;
  for (std::size_t lines = 1; !contains(said, announcement); ++lines)
    said = server.await_lines(lines);
  const int port = std::stoi(said.substr(said.find(announcement) + announcement.size()));
  command.insert(command.end(), {"-p", std::to_string(port), "127.0.0.1"});
  const ProcessResult client = run_process(command, options);
  REQUIRE_MESSAGE(client.status == 0, client.out, client.err);
  const ProcessResult served = server.wait();
  CHECK_MESSAGE(served.status == 0, served.out, served.err);
  CHECK(!contains(client.out + served.out, "invalid data"));
}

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
  check_both_ends({"ibv_rc_pingpong", "-n", "20", "-g", "3"}, "roce");
  check_both_ends({"ibv_srq_pingpong", "-n", "40", "-c"});
}

TEST_CASE("the perftest programs succeed") {
  for (const std::string verb : {"write", "read", "send", "atomic"}) {
    for (const char* measure : {"_bw", "_lat"})
      check_both_ends({"ib_" + verb + measure, "-F", "-n", "10"});
  }
  check_both_ends({"ib_write_bw", "-F", "-n", "10", "-c", "DC"});
  check_both_ends({"ib_write_bw", "-F", "-n", "10", "-c", "DC"}, "roce");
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
  CHECK(contains(refusal({"--fault", "stall:wqe=2", "true"}), "has no fault stall"));
  CHECK(contains(refusal({"--fault", "revoke:pe=1:wqe=2", "true"}), "knows no PEs"));
  CHECK(contains(refusal({"--gids", "none", "true"}), "--link roce"));
}

TEST_CASE("the partition table and the memlock limit are as asked") {
  const ProcessResult result =
      vnic({"--pkey-index", "2", "--memlock", "32K", "sh", "-c",
            "cd $SYSFS_PATH/class/infiniband/mlx5_0/ports/1/pkeys; cat 0 1 2; ulimit -l"});
  CHECK(result.out == "0x7fff\n0x0000\n0xffff\n32\n");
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
