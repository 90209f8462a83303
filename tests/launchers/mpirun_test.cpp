// Jobs that Open MPI's mpirun starts on this host.
#include <csignal>

#include "tests/vnic/under_vnic.hpp"

namespace belfry::test::mpirun_test {
namespace {

ProcessOptions local_mpi(const Words& variables = {}) {
  // PMIx and Open MPI keep memory to the end, which is none of the sanitizer's business.
  return {.environment = Words{"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                               "OMPI_MCA_memory=^patcher", "OMPI_MCA_oob_tcp_if_include=lo",
                               "OMPI_MCA_btl=self,vader", "OMPI_MCA_pml=ob1",
                               "OMPI_MCA_odls_base_sigkill_timeout=0", "BELFRY_NIC=sim",
                               "LSAN_OPTIONS=detect_leaks=0"} +
                         variables};
}

Words mpirun_of(int ranks) { return {MPIRUN, "--oversubscribe", "-n", std::to_string(ranks)}; }

ProcessResult mpirun(int ranks, const Words& command, const Words& variables = {}) {
  return run_process(mpirun_of(ranks) + command, local_mpi(variables));
}

Words ring_of_two() {
  return {"PE 0 of 2: right, 1 on its node", "PE 1 of 2: right, 1 on its node"};
}

/// mpirun adds lines of its own.
void check_one_cause(const ProcessResult& result, const std::string& part) {
  INFO(result.err);
  Words causes = split(result.err, '\n');
  std::erase_if(causes, [](const std::string& line) { return !line.starts_with("belfry: "); });
  CHECK(result.status != 0);
  REQUIRE(causes.size() == 1);
  CHECK(contains(causes[0], part));
}

TEST_CASE("mpirun starts a program with no MPI in it, with either of PMIx's stores") {
  for (const char* store : {"PMIX_MCA_gds", "PMIX_MCA_gds=hash"}) {
    CHECK(sorted_lines(check_success(mpirun(2, {LAUNCHED_PE}, {store}))) == ring_of_two());
  }
}

TEST_CASE("MPI may start and end outside OpenSHMEM or inside it") {
  for (const char* order : {"mpi-outside", "mpi-inside"}) {
    CHECK(sorted_lines(check_success(mpirun(2, {LAUNCHED_MPI_PE, order}))) == ring_of_two());
  }
}

TEST_CASE(
    "a PE knows its place before it joins, may join again, and has no PE among its children") {
  const Words steps = pe("place join gather=5 0:exec-child leave join gather=9000 leave");
  CHECK(sorted_lines(check_success(mpirun(3, steps, {"PMIX_MCA_gds=hash"}))) ==
        Words{"0 of 1", "0 of 3", "1 of 3", "2 of 3"});
}

TEST_CASE("allgathers under mpirun do not add to a PE's memory") {
  const Words bytes = split(
      check_success(mpirun(3, pe("join gathers=50 1:heap-in-use gathers=500 1:heap-in-use leave"))),
      '\n');
  REQUIRE(bytes.size() == 2);
  CHECK(std::stol(bytes[1]) - std::stol(bytes[0]) < 4096);
}

TEST_CASE("under mpirun a job fails with one cause, and global_exit gives its status") {
  check_one_cause(mpirun(4, {LAUNCHED_PE, "bad-pe"}), "there is no PE 4");
  check_one_cause(mpirun(3, pe("join gather=1 2:exit=0 hang")), "PE 2 exited");
  CHECK(mpirun(2, {LAUNCHED_PE, "exit"}).status == 7);
}

TEST_CASE("under mpirun a killed PE stops the rest and is named") {
  const ProcessResult result = mpirun(3, {LAUNCHED_PE, "kill"});
  INFO(result.err);
  CHECK(result.status != 0);
  // Whichever of Belfry and mpirun is the quicker.
  CHECK((contains(result.err, "PE 2 exited or was killed") || contains(result.err, "rank 2 ")));
}

TEST_CASE("PEs that ask for different NICs are refused once") {
  check_one_cause(mpirun(2, {LAUNCHED_PE, ":", "-n", "1", "-x", "BELFRY_NIC=verbs", LAUNCHED_PE}),
                  "PE 0 has BELFRY_NIC=sim but PE 2 has verbs");
}

#ifdef HAS_VNIC
TEST_CASE("under mpirun the conformance suite is one job, on the NIC that was asked for") {
  const Words command = mpirun_of(2) + Words{"-x",
                                             "BELFRY_NIC=mlx5",
                                             "-x",
                                             "BELFRY_PES_PER_NODE=1",
                                             CONFORMANCE,
                                             "--no-colors",
                                             "--source-file=*values_test*"};
  check_conforms(run_process(under_vnic("", command), local_mpi()), 2);
  check_one_cause(run_process(under_vnic("--port down", command), local_mpi()), "port is down");
}
#endif

TEST_CASE("PEs do not outlive an mpirun that is killed") {
  const ScratchDirectory files;
  Process launcher(mpirun_of(2) + pe("join gather=1 pid hang"),
                   local_mpi({"TMPDIR=" + files.path()}));
  const Words processes = split(launcher.await_lines(2), '\n');
  REQUIRE(kill(launcher.id(), SIGKILL) == 0);
  launcher.wait();
  for (const std::string& process : processes) {
    const Words await_end{"sh", "-c", R"(while [ -e "/proc/$1/cwd" ]; do sleep 0.1; done)", "sh"};
    CHECK(run_process(await_end + Words{process}).status == 0);
  }
}

}  // namespace
}  // namespace belfry::test::mpirun_test
