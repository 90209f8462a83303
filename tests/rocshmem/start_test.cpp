#include <fmt/format.h>

#include <cstring>
#include <list>

#include <belfry/rendezvous.hpp>

#include "src/bootstrap/unique_id.hpp"
#include "tests/cli/jobs.hpp"

namespace belfry::test::start_test {
namespace {

/// Processes that meet by one unique ID, with no launcher.
class Group {
 public:
  void add(const char* action, int rank, int size, int token = 0, const char* limit = "100") {
    members_.emplace_back(
        pe(fmt::format("{} {:02x} {} {} {}", action, fmt::join(id, ""), rank, size, token)),
        ProcessOptions{
            .environment = {"BELFRY_NIC=sim", std::string("ROCSHMEM_BOOTSTRAP_TIMEOUT=") + limit}});
  }

  /// All their output, and the least of their statuses.
  ProcessResult wait() {
    ProcessResult all{255, "", ""};
    for (Process& member : members_) {
      const ProcessResult result = member.wait();
      all = {std::min(all.status, result.status), all.out + result.out, all.err + result.err};
    }
    return all;
  }

  UniqueId id = make_unique_id();

 private:
  std::list<Process> members_;
};

TEST_CASE("two groups meet at the same time, each by its own unique ID") {
  Group three;
  Group two;
  for (const int rank : {2, 0, 1}) {
    three.add("pass", rank, 3, 30 + rank);
    if (rank < 2) two.add("pass", rank, 2, 20 + rank);
  }
  CHECK(sorted_lines(check_success(three.wait())) ==
        Words{"0/3 got 32", "1/3 got 30", "2/3 got 31"});
  CHECK(sorted_lines(check_success(two.wait())) == Words{"0/2 got 21", "1/2 got 20"});
}

#ifdef KERNELS_ON_CPU
TEST_CASE("the checker follows PEs whose ranks by a unique ID are not the launcher's") {
  const std::string id = fmt::format("{:02x}", fmt::join(make_unique_id(), ""));
  const Words reversed = shell(R"sh("$1" pass $2 $((2 - BELFRY_RANK)) 3 0)sh", {SCRIPTED_PE, id});
  const ProcessResult result = run_process(tool("check -n 3 --seeds 1 --timeout 60") + reversed);
  CHECK_MESSAGE(result.status == 0, result.err);
}
#endif

TEST_CASE("a PE's death ends the others with one message, whichever PE was serving the group") {
  for (int victim = 0; victim < 3; ++victim) {
    Group group;
    for (int rank = 0; rank < 3; ++rank) group.add(rank == victim ? "die" : "wait", rank, 3);
    check_failure(group.wait(), 1, {fmt::format("PE {} exited or was killed", victim)});
  }
}

TEST_CASE("a mistake that every PE makes is shown once") {
  Group group;
  for (int rank = 0; rank < 3; ++rank) group.add("stray", rank, 3);
  check_failure(group.wait(), 1, {"99"});
}

TEST_CASE("MPI_Abort without MPI ends every PE quietly with its status") {
  Group group;
  group.add("wait", 0, 2);
  group.add("abort", 1, 2);
  const ProcessResult result = group.wait();
  CHECK(result.status == 7);
  CHECK(result.err.empty());
}

TEST_CASE("a group that cannot form says why") {
  Group group;
  Words parts;
  SUBCASE("a PE does not come") {
    group.add("pass", 1, 2, 0, "0.1");
    parts = {"1 of 2", "PE 0 is missing", "BELFRY_JOIN_TIMEOUT"};
  }
  SUBCASE("two claim one rank") {
    group.add("pass", 1, 2);
    group.add("pass", 1, 2);
    parts = {"two processes joined as PE 1"};
  }
  SUBCASE("they differ in the size") {
    group.add("pass", 0, 2);
    group.add("pass", 1, 3);
    parts = {"but another says"};
  }
  SUBCASE("the rank is out of range") {
    group.add("pass", 2, 2);
    parts = {"rank 2 of 2"};
  }
  SUBCASE("the ID was not copied") {
    group.id = {};
    group.add("pass", 0, 2);
    parts = {"copy all 128 bytes"};
  }
  SUBCASE("the ID is from another host") {
    const launch::Host host = launch::Host::current();
    void* boot = memmem(group.id.data(), group.id.size(), host.boot.data(), host.boot.size());
    REQUIRE(boot != nullptr);
    *static_cast<char*>(boot) = '!';
    group.add("pass", 0, 2);
    parts = {"another host", "needs all PEs on one host"};
  }
  check_failure(group.wait(), 1, parts);
}

ProcessResult launch_with(const Words& variables) {
  return run_process(job(2, Words{"--nic", "sim"} + pe("launcher")), {.environment = variables});
}

TEST_CASE("rocSHMEM's backend variables choose between loads and stores and the NIC") {
  const Words by_nic{"0/2 got 1", "1/2 got 0"};
  CHECK(sorted_lines(check_success(launch_with({"ROCSHMEM_BACKEND=gda"}))) == by_nic);
  CHECK(sorted_lines(check_success(launch_with({"ROCSHMEM_BACKEND=ipc"}))) ==
        Words{"0/2 got 1 by IPC", "1/2 got 0 by IPC"});
  CHECK(sorted_lines(check_success(
            launch_with({"ROCSHMEM_BACKEND=ipc", "BELFRY_PES_PER_NODE=1"}))) == by_nic);
  for (const char* name : {"ROCSHMEM_BACKEND", "ROCSHMEM_DISABLE_MIXED_IPC"}) {
    const ProcessResult result = launch_with({std::string(name) + "=fast"});
    CHECK(result.status != 0);
    CHECK(contains(result.err, name));
  }
}

}  // namespace
}  // namespace belfry::test::start_test
