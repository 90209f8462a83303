#include "tests/cli/jobs.hpp"

namespace belfry::test::bootstrap_test {
namespace {

ProcessResult run_steps(int pes, std::string_view steps) {
  return run_process(job(pes, pe(steps)));
}

TEST_CASE("each PE knows its place before it joins") {
  CHECK(sorted_lines(check_success(run_steps(3, "place"))) == Words{"0 of 3", "1 of 3", "2 of 3"});
}

TEST_CASE("allgather gives everybody's bytes in rank order, from none to megabytes") {
  for (const int pes : {1, 2, 5}) {
    check_success(run_steps(pes, "join gather=0 gather=1 gather=2000001 gather=0 gather=64 leave"));
  }
}

TEST_CASE("an empty allgather is a barrier") {
  CHECK(check_success(run_steps(3, "join 2:say=a gather=0 1:say=b gather=0 0:say=c leave")) ==
        "a\nb\nc\n");
}

TEST_CASE("a job may have more PEs than the soft descriptor limit, which the PEs keep") {
  const Words pes = job(70, shell(R"(ulimit -Sn; exec "$@")", pe("join gather=8 leave")));
  CHECK(sorted_lines(check_success(run_process(shell(R"(ulimit -Sn 64; exec "$@")", pes)))) ==
        Words(70, "64"));
}

TEST_CASE("a PE may join, leave and join again, also as another process") {
  check_success(run_steps(4, "join gather=8 leave join leave join gather=3 leave"));
  check_success(run_process(job(3, shell(R"("$@" && "$@")", pe("join gather=8 leave")))));
}

TEST_CASE("the job survives a wrapper that uses low descriptors, and closed standard streams") {
  const Words steps = pe("join gather=8 leave");
  check_success(run_process(job(2, shell(R"(exec 3>&1 4>&1 5>&1 6>&1 7>&1 8>&1; "$@")", steps))));
  check_success(run_process(shell(R"(exec "$@" <&- >&- 2>&-)", job(2, steps))));
}

TEST_CASE("a PE whose wrapper lost the socket says so rather than running alone") {
  const ProcessResult result = run_process(
      pe("join"),
      {.environment = {"BELFRY_LAUNCHER_SOCKET=1:1", "BELFRY_RANK=1", "BELFRY_NUM_PES=2"}});
  CHECK(result.status == 70);
  CHECK(contains(result.err, "PE 1 cannot reach `belfry run`"));
}

TEST_CASE("the children of a PE are not part of its job") {
  CHECK(check_success(run_steps(2, "join 1:exec-child 1:fork-child gather=4 leave")) ==
        "0 of 1\n0 of 1\n");
}

TEST_CASE("joining twice at once fails the job") {
  check_failure(run_steps(2, "join 1:join-twice gather=0"), 1, {"PE 1 joined the job twice"});
}

TEST_CASE("unequal allgathers fail the job") {
  check_failure(run_steps(2, "join 0:gather=8 1:gather=0 leave"), 1,
                {"PE 0 gave 8 bytes and PE 1 gave 0"});
}

TEST_CASE("the job has the status of the PE that failed first") {
  check_failure(run_steps(4, "join gather=0 2:exit=7 gather=0"), 7, {"PE 2 exited with status 7"});
  check_failure(run_steps(4, "join gather=0 3:raise=11 gather=0"), 139, {"PE 3", "SIGSEGV"});
  check_failure(run_steps(2, "join leave 1:exit=3"), 3, {"PE 1"});
}

TEST_CASE("only the first cause is shown") {
  check_failure(run_steps(8, "join gather=0 end=5"), 5, {"gave up"});
}

TEST_CASE("what goes wrong after a PE has died is not blamed, though it is reported sooner") {
  const ScratchDirectory scratch;
  const std::string ordered =
      R"(if [ $BELFRY_RANK = 0 ]; then "$@"; cat died; exit 9; fi
         "$@"; status=$?; : >died; sleep 0.1; exit $status)";
  REQUIRE(run_process({"mkfifo", scratch.path() + "/died"}).status == 0);
  check_failure(run_process(job(2, shell(ordered, pe("join gather=0 1:exit=4 leave"))),
                            {.directory = scratch.path()}),
                4, {"PE 1"});
}

TEST_CASE("a PE can end the job while another of its threads is in an allgather") {
  check_failure(run_steps(2, "join 0:gather-behind=4000000 0:end=9 1:hang"), 9, {"PE 0 gave up"});
}

TEST_CASE("a global exit is quiet, keeps its status and flushes the caller's output") {
  for (const int status : {0, 42}) {
    const ProcessResult result =
        run_steps(3, "join 1:mutter=bye 1:global-exit=" + std::to_string(status) + " gather=0");
    CHECK(result.status == status);
    CHECK(result.out == "bye");
    CHECK(result.err.empty());
  }
}

TEST_CASE("what the other PEs had printed survives a failure") {
  const ProcessResult result = run_steps(
      3, "0:say=before join 0:say=after 2:mutter=partial gather=0 0:hang 1:exit=1 gather=0");
  CHECK(result.out == "before\nafter\npartial");
}

TEST_CASE("a PE that exits without leaving is named") {
  check_failure(run_steps(3, "join gather=0 1:exit=0 gather=0"), 1, {"PE 1", "without finalizing"});
}

TEST_CASE("a PE that dies under a wrapper that lives on is named") {
  check_failure(run_process(job(2, shell(R"("$@"; [ $BELFRY_RANK = 0 ] || exec sleep 1000)",
                                         pe("join gather=0 1:exit=0 gather=0")))),
                1, {"PE 1", "without finalizing"});
}

TEST_CASE("a PE that others wait for in vain is named") {
  check_failure(run_steps(3, "2:exit=0 join gather=0"), 1, {"PE 2 exited without joining"});
  check_failure(run_steps(2, "join 1:leave 1:hang gather=0"), 1, {"PE 1 finalized while PE 0"});
  check_failure(run_steps(2, "join 1:leave 1:join gather=0"), 1, {"PE 1 finalized while PE 0"});
}

TEST_CASE("a timeout names the PEs that are still running") {
  check_failure(run_process(job(4, split("--timeout 0.2", ' ') + pe("hang"))), 124,
                {"200 ms", "PEs 0-3 are still running"});
}

TEST_CASE("a time limit that the program sets itself also holds") {
  check_failure(run_steps(2, "0:join 1:join-limited=1 0:gather=0 hang"), 124, {"PE 1"});
}

TEST_CASE("without a launcher the process is PE 0 of 1") {
  CHECK(check_success(run_process(pe("place join gather=0 gather=99 leave"))) == "0 of 1\n");
  check_failure(run_process(pe("join end=6")), 6, {"PE 0 gave up"});
  CHECK(check_success(run_process(pe("join mutter=bye global-exit=0 hang"))) == "bye");
}

TEST_CASE("BELFRY_TIMEOUT works without a launcher, even if a stream stays locked") {
  check_failure(
      run_process(pe("hold-a-stream join hang"), {.environment = {"BELFRY_TIMEOUT=10ms"}}), 124,
      {"timed out after 10 ms"});
  check_success(run_process(pe("join leave"), {.environment = {"BELFRY_TIMEOUT=1h"}}));
}

TEST_CASE("ranks of a launcher without PMIx are refused rather than run as separate jobs") {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE=4", "PMI_SIZE=4", "SLURM_STEP_NUM_TASKS=4"}) {
    const ProcessResult result = run_process(pe("join"), {.environment = {variable}});
    CHECK(result.status == 70);
    CHECK(contains(result.err, variable));
    CHECK(contains(result.err, "srun --mpi=pmix"));
    CHECK(contains(result.err, "belfry run -n 4"));
  }
  check_success(
      run_process(pe("join leave"), {.environment = {"OMPI_COMM_WORLD_SIZE=1", "SLURM_NTASKS=4"}}));
  check_success(run_process(job(2, pe("join gather=1 leave")), {.environment = {"PMI_SIZE=4"}}));
}

}  // namespace
}  // namespace belfry::test::bootstrap_test
