// Whole jobs: the ways to start and to end, mistakes, and the checker.
#include "tests/cli/jobs.hpp"
#include "tests/support/skip.hpp"

#ifdef MPIRUN
#include "tests/support/mpirun.hpp"
#endif

namespace belfry::test::jobs_test {
namespace {

ProcessResult run(int pes, std::string_view script, const Words& options = {}) {
  return run_process(job(pes, Words{"--nic", "sim", "--timeout", "60"} + options + pe(script)));
}

ProcessResult check(std::string_view script) {
  return run_process(tool("check -n 2 --seeds 1 --timeout 60") + pe(script));
}

Words ring_of_two() { return {"0/2 got 1 in status 2", "1/2 got 0 in status 2"}; }

TEST_CASE("a job starts by itself, or on the PE that OpenSHMEM has started") {
  CHECK(sorted_lines(check_success(run(2, "plain pass"))) == ring_of_two());
  CHECK(sorted_lines(check_success(run(2, "shmem pass"))) == ring_of_two());
}

TEST_CASE("until the program has chosen its GPU a PE knows its node, and starts only when needed") {
  CHECK(sorted_lines(check_success(run(3, "unchosen pass", {"--pes-per-node", "2"}))) ==
        Words{"0/3 got 2 in status 2", "0/3 is 0/2 of its node in status 1",
              "1/3 got 0 in status 2", "1/3 is 1/2 of its node in status 1",
              "2/3 got 1 in status 2", "2/3 is 0/1 of its node in status 1"});
  CHECK(run(2, "unchosen nothing").status == 0);
  CHECK(run(2, "unchosen exit").status == 7);
}

TEST_CASE("global_exit gives the job its status, from the host or a kernel") {
  CHECK(run(2, "plain exit").status == 7);
  CHECK(run(2, "plain exit-in-kernel").status == 9);
}

TEST_CASE("a mistake is named with its remedy") {
  check_failure(run_process(pe("no-id nothing")), 1, {"nvshmemx_set_attr_uniqueid_args"});
  check_failure(run_process(pe("two-flags nothing")), 1, {"at most one way to start"});
  check_failure(run_process(pe("no-mpi nothing")), 1, {"call MPI_Init first"});
  check_failure(run(2, "plain plain-of-0"), 1, {"PE 1", "is not symmetric"});
  check_failure(run(1, "plain bad-signal"), 1, {"1 is not a signal operation"});
  const ProcessResult module = run(1, "plain module");
  CHECK(module.status == 3);
  CHECK(contains(module.err, "kernels of a loaded module cannot call NVSHMEM"));
}

TEST_CASE("the checker names NVSHMEM's calls, and sees a put to the caller's own plain memory") {
  if (skip_unless_checkable()) return;
  for (const char* script : {"plain pass", "plain own"}) {
    const ProcessResult result = check(script);
    CHECK_MESSAGE(result.status == 0, result.err);
  }
  for (const char* script : {"plain pass-unordered", "plain own-twice"}) {
    const ProcessResult result = check(script);
    INFO(result.err);
    CHECK(result.status != 0);
    CHECK(contains(result.err, "nvshmem_int_p"));
    CHECK(contains(result.err, "scripted_pe.hip:"));
  }
}

TEST_CASE("the heap is device memory, which the host reaches only through calls") {
  if (skip_unless_checkable()) return;
  const ProcessResult calls = check("plain host-calls");
  CHECK_MESSAGE(calls.status == 0, calls.err);
  const ProcessResult store = check("plain host-store");
  INFO(store.err);
  CHECK(contains(store.err, "bad-target"));
  CHECK(contains(store.err, "a host thread accesses GPU memory"));
}

#ifdef MPIRUN
TEST_CASE("a job starts on a communicator, or by a unique ID") {
  CHECK(sorted_lines(check_success(mpirun(4, pe("mpi-halves pass")))) ==
        Words{ring_of_two()[0], ring_of_two()[0], ring_of_two()[1], ring_of_two()[1]});
  CHECK(sorted_lines(check_success(mpirun(2, pe("mpi-id pass")))) == ring_of_two());
}

TEST_CASE("the checker follows a job that starts through MPI") {
  if (skip_unless_checkable()) return;
  for (const char* script : {"mpi-world pass", "mpi-id pass"}) {
    const ProcessResult result = check(script);
    CHECK_MESSAGE(result.status == 0, result.err);
  }
}
#endif

}  // namespace
}  // namespace belfry::test::jobs_test
