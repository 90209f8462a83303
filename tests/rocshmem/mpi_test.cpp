#include "tests/cli/jobs.hpp"
#include "tests/support/mpirun.hpp"

namespace belfry::test::mpi_test {
namespace {

TEST_CASE("init starts MPI for a program that has not, and my_pe works before it") {
  CHECK(sorted_lines(check_success(mpirun(3, {MPI_STARTER}))) ==
        Words{"0/3 got 2", "1/3 got 0", "2/3 got 1"});
}

TEST_CASE("init takes MPI_COMM_NULL to mean the world") {
  CHECK(sorted_lines(check_success(mpirun(2, {MPI_STARTER, "null"}))) ==
        Words{"0/2 got 1", "1/2 got 0"});
}

TEST_CASE("disjoint groups of one MPI job each start an instance, in both ways") {
  CHECK(sorted_lines(check_success(mpirun(4, {MPI_STARTER, "halves"}))) ==
        Words{"0/2 got 12", "0/2 got 13", "0/2 got 2", "0/2 got 3", "1/2 got 0", "1/2 got 1",
              "1/2 got 10", "1/2 got 11"});
}

TEST_CASE("global_exit gives mpirun its status") {
  CHECK(mpirun(2, {MPI_STARTER, "exit"}).status == 7);
}

TEST_CASE("a rank that exits without finalizing ends the job instead of waiting in MPI") {
  const ProcessResult result = mpirun(2, {MPI_STARTER, "return"});
  CHECK(result.status != 0);
  CHECK(contains(result.err, "belfry: PE 1 exited"));
}

TEST_CASE("belfry run refuses an MPI program by name") {
  check_failure(run_process(job(3, {MPI_STARTER}), local_mpi()), 1, {"calls MPI_", "mpirun -n 3"});
}

}  // namespace
}  // namespace belfry::test::mpi_test
