#include <fmt/format.h>

#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <list>
#include <thread>
#include <utility>

#include <belfry/rendezvous.hpp>

#include "src/bootstrap/lobby.hpp"
#include "src/bootstrap/unique_id.hpp"
#include "tests/cli/jobs.hpp"

namespace belfry::test::start_test {
namespace {

/// An ID whose only addresses are those of loopback.
UniqueId loopback_id() {
  setenv("BELFRY_BOOTSTRAP_INTERFACE", "lo", /*replace=*/1);  // NOLINT(concurrency-mt-unsafe)
  return make_unique_id();
}

/// The same ID, as it looks on a host that did not make it.
UniqueId from_afar(const UniqueId& id) {
  auto contents = launch::IdContents::of(id);
  ++contents.home;
  return contents.packed();
}

/// Processes that meet by one unique ID, with no launcher.
class Group {
 public:
  void add(const char* action, int rank, int size, int token = 0, const char* limit = "100") {
    members_.emplace_back(
        pe(fmt::format("{} {:02x} {} {} {}", action, fmt::join(id, ""), rank, size, token)),
        ProcessOptions{.environment = {"BELFRY_NIC=sim", "ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME=lo",
                                       std::string("ROCSHMEM_BOOTSTRAP_TIMEOUT=") + limit}});
  }

  /// Adds a PE that takes itself to be on another host, and so calls by TCP.
  void add_from_afar(const char* action, int rank, int size, int token = 0,
                     const char* limit = "100") {
    const UniqueId at_home = std::exchange(id, from_afar(id));
    add(action, rank, size, token, limit);
    id = at_home;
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

  UniqueId id = loopback_id();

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

TEST_CASE("PEs on other hosts join by TCP, whichever ranks they have and whoever comes first") {
  Group group;
  for (const int rank : {0, 3, 4}) group.add_from_afar("pass", rank, 5, 50 + rank);
  for (const int rank : {2, 1}) group.add("pass", rank, 5, 50 + rank);
  CHECK(sorted_lines(check_success(group.wait())) ==
        Words{"0/5 got 54", "1/5 got 50", "2/5 got 51", "3/5 got 52", "4/5 got 53"});
}

TEST_CASE("a PE's death ends a job that spans hosts with one message") {
  Group group;
  group.add("wait", 0, 3);
  group.add_from_afar("wait", 1, 3);
  group.add_from_afar("die", 2, 3);
  check_failure(group.wait(), 1, {"PE 2 exited, was killed"});
}

/// Connects to the ID's port once it is open, and takes the greeting.
launch::Descriptor call(const launch::IdContents& id) {
  const launch::Deadline deadline(std::chrono::seconds{60});
  std::vector<launch::Caller> calls(1);
  do {
    if (calls[0].proves(id.secrets.greeting)) return launch::as_link(std::move(calls[0].socket));
    if (calls[0].socket) continue;
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
    calls[0] = {launch::start_call(id.addresses.at(0))};
  } while (deadline.await(calls, {}, std::chrono::milliseconds{5}));
  FAIL("nobody listens");
  return {};
}

TEST_CASE("a caller without the ID's secret is hung up on, and the job forms without it") {
  Group group;
  const auto id = launch::IdContents::of(group.id);
  group.add("pass", 0, 2, 7);
  const launch::Descriptor silent = call(id);
  // The greeting is all that a stranger can learn.
  const launch::Descriptor stranger = call(id);
  REQUIRE(launch::say(stranger, {id.secrets.greeting, {1, 2}}));
  char answer = 0;
  CHECK(recv(stranger.get(), &answer, 1, 0) == 0);
  group.add_from_afar("pass", 1, 2, 8);
  CHECK(sorted_lines(check_success(group.wait())) == Words{"0/2 got 8", "1/2 got 7"});
}

TEST_CASE("a PE that is admitted and then dies ends the wait for the rest") {
  Group group;
  const auto id = launch::IdContents::of(group.id);
  group.add("pass", 0, 3);
  REQUIRE(launch::say(call(id), {id.secrets.password, {2, 3}}));
  check_failure(group.wait(), 1, {"PE 2 exited or was killed before all PEs had joined"});
}

TEST_CASE("a PE that is hung up on before its admission calls again") {
  Group group;
  const auto id = launch::IdContents::of(group.id);
  {
    const launch::SocketAddress& address = id.addresses.at(0);
    const launch::Descriptor listener(socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const int yes = 1;
    REQUIRE(setsockopt(listener.get(), SOL_SOCKET, SO_REUSEPORT, &yes, sizeof yes) == 0);
    REQUIRE(bind(listener.get(), &address.any, launch::size_of(address)) == 0);
    REQUIRE(listen(listener.get(), 1) == 0);
    group.add_from_afar("pass", 1, 2, 8);
    const launch::Descriptor caller(accept(listener.get(), nullptr, nullptr));
    REQUIRE(launch::say(caller, {id.secrets.greeting, {0, 2}}));
  }
  group.add("pass", 0, 2, 7);
  CHECK(sorted_lines(check_success(group.wait())) == Words{"0/2 got 8", "1/2 got 7"});
}

TEST_CASE("a PE gives up on a first PE that has stopped") {
  Group group;
  const auto stopped = launch::UidSocket(group.id, launch::UidSocket::Use::roll_call).listen();
  group.add("pass", 1, 2, 0, "0.02");
  check_failure(group.wait(), 1, {"PE 1 heard nothing for 40 ms", "BELFRY_JOIN_TIMEOUT"});
}

TEST_CASE("another user's call does not end a group" * doctest::skip(geteuid() != 0)) {
  const launch::UidSocket name(loopback_id(), launch::UidSocket::Use::hub);
  launch::Descriptor listener = name.listen();
  REQUIRE(seteuid(65534) == 0);
  CHECK_THROWS_AS(std::ignore = name.connect(), Error);
  REQUIRE(seteuid(0) == 0);

  const launch::Descriptor control = name.connect();
  const auto [session, hubs_end] = launch::socket_pair(SOCK_STREAM);
  const Placement claim{0, 1};
  REQUIRE(launch::send_all(session.get(), std::as_bytes(std::span(&claim, 1))));
  REQUIRE(launch::send_join(control.get(), hubs_end.get()) > 0);
  REQUIRE(launch::send_leave(control.get()) > 0);
  REQUIRE(shutdown(control.get(), SHUT_WR) == 0);
  launch::serve_group(std::move(listener), 1, std::chrono::seconds{60});
  CHECK(launch::receive_notice(control.get()).value().kind == launch::NoticeKind::closed);
}

TEST_CASE("interfaces are chosen by prefix, by whole name or by exclusion") {
  const auto chosen = [](const char* choice) {
    std::string names;
    for (const std::string name : {"lo", "eth0", "eth01", "ib0"}) {
      if (launch::is_chosen_interface(name, name == "lo", choice)) names += name + ' ';
    }
    return names;
  };
  CHECK(chosen("") == "eth0 eth01 ib0 ");
  CHECK(chosen("lo,eth0") == "lo eth0 eth01 ");
  CHECK(chosen("=eth0,ib") == "eth0 ");
  CHECK(chosen("^eth") == "ib0 ");
  CHECK(chosen("^=eth0") == "eth01 ib0 ");
}

TEST_CASE("a unique ID keeps as many addresses as fit, IPv4 first") {
  auto contents = launch::IdContents::of(loopback_id());
  contents.addresses.assign(6, {});
  for (std::uint8_t i = 0; i < 5; ++i) {
    contents.addresses[i].v6.sin6_family = AF_INET6;
    contents.addresses[i].v6.sin6_addr.s6_addr[15] = i + 1;
  }
  contents.addresses[5].v4 = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  CHECK(launch::hosts_text(launch::IdContents::of(contents.packed()).addresses) ==
        "127.0.0.1, ::1, ::2, ::3");
}

#ifdef KERNELS_ON_CPU
TEST_CASE("the checker follows PEs whose ranks by a unique ID are not the launcher's") {
  const std::string id = fmt::format("{:02x}", fmt::join(loopback_id(), ""));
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
  SUBCASE("two claim one rank from different hosts") {
    group.add("pass", 1, 2);
    group.add_from_afar("pass", 1, 2);
    parts = {"two processes joined as PE 1"};
  }
  SUBCASE("no PE is on the ID's host") {
    group.add_from_afar("pass", 0, 2, 0, "0.1");
    parts = {"of 127.0.0.1", "start a PE on the host that made the unique ID"};
  }
  SUBCASE("the ID's host has no address") {
    auto contents = launch::IdContents::of(group.id);
    contents.addresses.clear();
    group.id = contents.packed();
    group.add_from_afar("pass", 0, 2);
    parts = {"no IP address", "BELFRY_BOOTSTRAP_INTERFACE"};
  }
  check_failure(group.wait(), 1, parts);
}

TEST_CASE("ptr gives the host the addresses that kernels use in a heap of GPU memory") {
  check_success(
      run_process(job(2, split("--nic sim --pes-per-node 2 --heap-memory gpu", ' ') + pe("ptr"))));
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
